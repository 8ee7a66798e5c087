"""What a command runs in its turn. Programs that run things elsewhere, such as ssh and docker, are not followed."""

import re
from itertools import dropwhile
from typing import NamedTuple, Union

from oncetold.checks.shell.calls import Call, Script, is_assignment, split_options

Started = list[Union[Call, Script]]

_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "fish")
_NOUNS_OF_CMDLETS = ("content", "file", "item", "object", "string")
_STANDARD_INPUT = ("-", "/dev/stdin")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


class Wrapper(NamedTuple):
    """Each list is one string of words."""

    valued: str = ""  # options that take a value
    verbs: str = ""  # subcommands that run something, such as `run`; a `+` joins the two words of `tool run`
    scripts: str = ""  # options whose value is a shell script
    inert: str = ""  # options with which nothing is run
    shells: str = ""  # options with which the operands are joined into a shell script
    starts: str = ""  # words that the command follows, whatever stands before them
    operands: int = 0  # how many come before the command
    skips: str = ""  # a pattern for one more of those, which may be left out
    joins: bool = False  # whether the operands are always joined into a script
    packages: bool = False  # whether the program may carry a version, as in `npm@10`

    def split(self, arguments: list[str]) -> tuple[dict[str, str], list[str]]:
        return split_options(arguments, f"{self.valued} {self.scripts}".split())


_NPM = "-p -w -C --package --workspace --prefix --registry --cache --userconfig --loglevel --node-options"
_UV = (
    "-p -w -C -f -i -P --python --with --with-editable --with-requirements --from --project --directory --package "
    "--extra --no-extra --group --no-group --only-group --env-file --index --index-url --default-index --color "
    "--extra-index-url --find-links --config-file --cache-dir --resolution --prerelease --exclude-newer --link-mode "
    "--python-preference --upgrade-package --reinstall-package --refresh-package --constraints --overrides"
)
_SUDO = (
    "-u -g -h -p -C -D -R -r -t -T -U --user --group --host --prompt --close-from --chdir --chroot --role --type "
    "--command-timeout --other-user"
)
_XARGS = "-a -d -E -I -J -L -n -P -R -s -S --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var"
_TIMEOUT = Wrapper("-k -s --kill-after --signal", operands=1)
_CONDA = Wrapper("-n -p --name --prefix --cwd", verbs="run")
_RUN = Wrapper(verbs="run")
_EXEC = Wrapper(verbs="exec")
_PLAIN = Wrapper()

# `pnpm jest` is short for `pnpm exec jest`. Any other word there may be a script, or the manager's own command.
_TAKE_A_BARE_PROGRAM = ("bun", "pnpm", "yarn")
_PACKAGED_PROGRAMS = (
    "biome changeset cypress drizzle-kit eslint expo jest mocha next nx oxlint playwright prettier prisma stylelint "
    "supabase tsc tsx turbo typeorm vercel vite vitest vue-tsc wrangler"
)

_WRAPPERS = {
    # The shell's own
    "builtin": _PLAIN,
    "command": Wrapper(inert="-v -V"),
    "eval": Wrapper(joins=True),
    "exec": Wrapper("-a"),
    "nocorrect": _PLAIN,
    "noglob": _PLAIN,
    "time": Wrapper("-f -o --format --output"),
    # The system's
    "arch": Wrapper("-arch"),
    "busybox": _PLAIN,
    "caffeinate": Wrapper("-t -w"),
    "chronic": _PLAIN,
    "doas": Wrapper("-u -a -C", inert="-C -L"),
    "env": Wrapper("-u -C -P -a -S --unset --chdir --argv0 --split-string"),
    "flock": Wrapper("-w -E --timeout --wait --conflict-exit-code", scripts="-c --command", operands=1),
    "gtimeout": _TIMEOUT,
    "ionice": Wrapper("-c -n --class --classdata", inert="-p -P -u"),
    "nice": Wrapper("-n --adjustment"),
    "nohup": _PLAIN,
    "setsid": _PLAIN,
    "script": Wrapper(scripts="-c --command", operands=1),
    "stdbuf": Wrapper("-i -o -e --input --output --error"),
    "strace": Wrapper("-e -o -p -s -u -E -P"),
    "sudo": Wrapper(_SUDO, inert="-e -l -v -V -K --edit --list --validate"),
    "taskset": Wrapper(inert="-p --pid", operands=1),
    "timeout": _TIMEOUT,
    "unbuffer": _PLAIN,
    "watch": Wrapper("-n -q --interval --equexit", joins=True),
    "xargs": Wrapper(_XARGS),
    "xvfb-run": Wrapper("-e -f -n -p -s -w --error-file --auth-file --server-num --server-args --wait"),
    # JavaScript
    "bun": Wrapper("-p -F --package --cwd --filter", verbs="x", packages=True),
    "bunx": Wrapper("-p --package", packages=True),
    "corepack": Wrapper(packages=True),
    "cross-env": _PLAIN,
    "dotenv": Wrapper("-e -f -v --file"),
    "fnm": Wrapper("--using", verbs="exec"),
    "npm": Wrapper(_NPM, verbs="exec x", scripts="-c --call", packages=True),
    "npx": Wrapper(_NPM, scripts="-c --call", packages=True),
    "nvm": Wrapper(verbs="exec", skips=r"v?\d.*|lts/.*|default|stable"),
    "pnpm": Wrapper("-C -F --dir --filter --package", verbs="exec dlx", shells="-c --shell-mode", packages=True),
    "pnpx": Wrapper("--package", packages=True),
    "volta": Wrapper("--node --npm --pnpm --yarn --env", verbs="run"),
    "yarn": Wrapper("-p --package --cwd", verbs="exec dlx", packages=True),
    # Python
    "conda": _CONDA,
    "hatch": Wrapper("-e --env", verbs="run"),
    "mamba": _CONDA,
    "micromamba": _CONDA,
    "pdm": Wrapper("-p --project", verbs="run"),
    "pipenv": _RUN,
    "pipx": Wrapper("--spec --python --index-url --pip-args", verbs="run", packages=True),
    "pixi": Wrapper("-e --environment --manifest-path", verbs="run"),
    "poetry": Wrapper("-C -P --directory --project", verbs="run"),
    "pyenv": _EXEC,
    "rye": _RUN,
    "uv": Wrapper(_UV, verbs="run tool+run", packages=True),
    "uvx": Wrapper(_UV, packages=True),
    # Other tool chains
    "asdf": _EXEC,
    "bundle": Wrapper("--gemfile", verbs="exec"),
    "devbox": Wrapper("-c -e --config --env --env-file --environment", verbs="run"),
    "devenv": Wrapper(verbs="shell"),
    "dotenvx": Wrapper("-e -f --env --env-file", verbs="run"),
    "infisical": Wrapper("--env --path", verbs="run", scripts="-c --command"),
    "mise": Wrapper(verbs="exec x", starts="--"),
    "nix": Wrapper(verbs="develop shell", starts="-c --command"),
    "nix-shell": Wrapper("-A -I -p --attr", scripts="--run --command"),
    "direnv": Wrapper(verbs="exec", operands=1),
    "doppler": Wrapper("-p -c --project --config", verbs="run", scripts="--command"),
    "op": Wrapper("--env-file", verbs="run"),
    "rbenv": _EXEC,
    "rtk": Wrapper(skips="proxy|err|test|summary"),
    "rustup": Wrapper(verbs="run", operands=1),
    "xcrun": Wrapper("-sdk --sdk --toolchain", inert="-f --find"),
}


def run_by(program: str, call: Call) -> Started:
    if program in _SHELLS:
        return _shell(call)
    if is_interpreter(program):
        return _python(call)
    if program.rpartition("-")[2] in _NOUNS_OF_CMDLETS and "-" in program:
        from oncetold.checks.shell.powershell import same_as

        return [*same_as(program, call)]
    if program in _IRREGULAR:
        return _IRREGULAR[program](call)
    if program in _TAKE_A_BARE_PROGRAM:
        _, words = _WRAPPERS[program].split(call.words[1:])
        if words and words[0] in _PACKAGED_PROGRAMS.split():
            return [Call(words, call.stdin)]
    return _regular(_WRAPPERS[program], call) if program in _WRAPPERS else []


def is_interpreter(program: str) -> bool:
    return program in _SHELLS or program.rstrip("0123456789.") in ("python", "pypy", "py")


def _regular(wrapper: Wrapper, call: Call) -> Started:
    options, words = _own_arguments_removed(wrapper, call.words[1:])
    if options.keys() & {*wrapper.inert.split(), "--help", "--version"}:
        return []
    if scripts := [options[option] for option in wrapper.scripts.split() if option in options]:
        return [Script(scripts[0])]
    if wrapper.joins or options.keys() & wrapper.shells.split():
        return [Script(" ".join(words))]
    if words and wrapper.packages:
        words = [_without_version(words[0]), *words[1:]]
    words = list(dropwhile(is_assignment, words))
    return [Call(words, call.stdin)] if words else []


def _own_arguments_removed(wrapper: Wrapper, arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """Options may stand before and after the wrapper's verb or operands."""
    options, words = wrapper.split(arguments)
    verbs = [verb.split("+") for verb in wrapper.verbs.split()]
    verb = next((verb for verb in verbs if words[: len(verb)] == verb), [])
    if verbs and not verb:
        return {}, []
    if starts := wrapper.starts.split():
        return options, list(dropwhile(lambda word: word not in starts, words))[1:]
    later_options, words = wrapper.split(words[len(verb) + wrapper.operands :])
    if wrapper.skips and words[1:] and re.fullmatch(wrapper.skips, words[0]):
        words = words[1:]
    return {**options, **later_options}, words


def _without_version(package: str) -> str:
    """`npm@10`, `@scope/tool@latest` and `ruff==0.6` without their versions."""
    return package[:1] + package[1:].partition("@")[0].partition("==")[0]


def _shell(call: Call) -> Started:
    arguments = ["-o" if word == "+o" else "-e" if word.startswith("+") else word for word in call.words[1:]]
    options, rest = split_options(arguments, ["-o", "-O", "--rcfile", "--init-file"])
    operands = call.words[len(call.words) - len(rest) :]
    if options.keys() & {"-n", "--help", "--version"}:
        return []
    if "-c" in options:
        settings = "set -o pipefail\n" if options.get("-o") == "pipefail" else ""
        return [Script(settings + text, operands[2:]) for text in operands[:1]]
    if "-s" in options or not operands or operands[0] in _STANDARD_INPUT:
        return [Script(call.stdin.known_text(), operands if "-s" in options else operands[1:])]
    return [Call(operands, call.stdin)]


def _script_file(call: Call) -> Started:
    if call.words[1:] == ["/dev/stdin"] and call.words[0] != "node":
        return [Script(call.stdin.known_text())]
    words = call.words[1:]
    return [Call(words, call.stdin)] if words and "." in words[0] and not words[0].startswith("-") else []


def _sudo(call: Call) -> Started:
    options, words = _WRAPPERS["sudo"].split(call.words[1:])
    if not words and options.keys() & {"-i", "-s", "--login", "--shell"}:
        return [Script(call.stdin.known_text())]
    return _regular(_WRAPPERS["sudo"], call)


def _su(call: Call) -> Started:
    valued = ["-c", "--command", "-s", "--shell", "-g", "--group", "-u", "--user"]
    options, words = split_options(call.words[1:], valued)
    if options.keys() & {"-u", "--user"}:
        return [Call(words, call.stdin)] if words else []
    options.update(split_options(words[1:], valued)[0])
    return [Script(options.get("-c") or options.get("--command") or call.stdin.known_text())]


def _env(call: Call) -> Started:
    options, words = _WRAPPERS["env"].split(call.words[1:])
    if line := options.get("-S") or options.get("--split-string"):
        return [Script(f'env {line} "$@"' if words else f"env {line}", words)]
    return _regular(_WRAPPERS["env"], call)


def _xargs(call: Call) -> Started:
    """Its input becomes arguments, so the command that it starts does not read it."""
    options, _ = _WRAPPERS["xargs"].split(call.words[1:])
    replaces = options.keys() & {"-I", "-i", "-J", "--replace"}
    started = _regular(_WRAPPERS["xargs"], Call(call.words))
    supplied = call.stdin.known_text().split() if started and not replaces else []
    return [Call(inner.words + supplied) for inner in started if isinstance(inner, Call)]


def _python(call: Call) -> Started:
    """Whatever follows the module's name is the module's own, options included."""
    words = call.words
    for index, word in enumerate(words[1:], start=1):
        switches, found, module = word.partition("m")
        if found and switches.rstrip("BEIOPSbdqsuv") == "-":
            inner = [module, *words[index + 1 :]] if module else words[index + 1 :]
            return [Call(inner, call.stdin)] if inner else []
        if word in ("-", "-c"):
            break
        if not (word.startswith("-") or words[index - 1] in ("-W", "-X")):
            return [Call(words[index:], call.stdin)]
    return []


def _find(call: Call) -> Started:
    actions: Started = []
    words: list[str] | None = None
    for word in call.words:
        if words is None:
            words = [] if word in _FIND_ACTIONS else None
        elif words and (word == ";" or (word == "+" and words[-1] == "{}")):
            actions.append(Call(words))
            words = None
        else:
            words.append(word)
    return actions


def _trap(call: Call) -> Started:
    options, words = split_options(call.words[1:], [])
    return [Script(words[0])] if len(words) > 1 and not options and call.words[1] != "-" else []


def _parallel(call: Call) -> Started:
    """With no command before `:::`, each argument after it is one."""
    _, words = split_options(call.words[1:], ["-j", "-P", "-n", "-N", "-I", "-a", "--jobs", "--halt", "--joblog"])
    end = words.index(":::") if ":::" in words else len(words)
    return [Script(" ".join(words[:end]))] if end else [Script(text) for text in words[1:]]


def _concurrently(call: Call) -> Started:
    _, words = split_options(call.words[1:], ["-n", "-c", "-p", "-s", "--names", "--prefix-colors", "--prefix"])
    return [Script(text) for text in words]


def _git(call: Call) -> Started:
    _, words = split_options(call.words[1:], ["-C", "-c", "--git-dir", "--work-tree"])
    if words[:2] == ["bisect", "run"] and words[2:]:
        return [Call(words[2:])]
    if words[:1] == ["submodule"] and "foreach" in words[1:3]:
        _, inner = split_options(words[words.index("foreach") + 1 :], [])
        return [Call(inner)] if inner[1:] else [Script("".join(inner))]
    if words[:1] == ["rebase"]:
        return [Script(text) for option, text in zip(words, words[1:]) if option in ("-x", "--exec")]
    return []


def _powershell(call: Call) -> Started:
    for at, word in enumerate(call.words[:-1], 1):
        if word.lower() in ("-c", "-command", "/c", "//c"):
            return [Script(" ".join(call.words[at:]), is_powershell=True)]
        if word.lower() in ("-f", "-file"):
            return [Call(call.words[at:])]
    return []


def _invoke_expression(call: Call) -> Started:
    return [Script(" ".join(call.words[1:]), is_powershell=True)]


_IRREGULAR = {
    **dict.fromkeys(("cmd", "powershell", "pwsh"), _powershell),
    **dict.fromkeys(("iex", "invoke-expression"), _invoke_expression),
    **dict.fromkeys((".", "source", "node"), _script_file),
    **dict.fromkeys(("su", "runuser"), _su),
    "concurrently": _concurrently,
    "env": _env,
    "find": _find,
    "git": _git,
    "parallel": _parallel,
    "sudo": _sudo,
    "trap": _trap,
    "xargs": _xargs,
}
