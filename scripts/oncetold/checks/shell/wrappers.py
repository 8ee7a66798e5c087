"""What a command runs in its turn, except on another machine, as ssh and docker do."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple, Union

from oncetold.checks.shell.command import SHELLS, Command, from_subcommand, is_interpreter, split_options
from oncetold.checks.shell.words import is_assignment


class Script(NamedTuple):
    """Text that a shell is about to parse, such as that of `bash -c` or the body of a function."""

    text: str
    arguments: Sequence[str] = ()
    is_powershell: bool = False
    variables: Mapping[str, str] = {}


Started = Iterable[Union[Command, Script]]  # a command may have no words, and is then passed over


class Wrapper(NamedTuple):
    """How to find the command among a program's arguments. Each list is one string of words."""

    valued: str = ""  # options that take a value
    verbs: str = ""  # the subcommands that run something, parted by `|`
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
    "-p -w -C -f -i -P --python --with --with-editable --with-requirements --from --project "
    "--directory --package --extra --no-extra --group --no-group --only-group --env-file --index "
    "--index-url --default-index --color --extra-index-url --find-links --config-file --cache-dir "
    "--resolution --prerelease --exclude-newer --link-mode --python-preference --upgrade-package "
    "--reinstall-package --refresh-package --constraints --overrides"
)
_SUDO = (
    "-u -g -h -p -C -D -R -r -t -T -U --user --group --host --prompt --close-from --chdir --chroot "
    "--role --type --command-timeout --other-user"
)
_XARGS = "-a -d -E -I -J -L -n -P -R -s -S --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var"

# `pnpm jest` is short for `pnpm exec jest`. Other words there may be scripts or subcommands.
_TAKE_A_BARE_PROGRAM = ("bun", "pnpm", "yarn")
_PACKAGED_PROGRAMS = (
    "biome changeset cypress drizzle-kit eslint expo jest mocha next nx oxlint playwright prettier "
    "prisma stylelint supabase tsc tsx turbo typeorm vercel vite vitest vue-tsc wrangler"
)

_WRAPPERS = {
    # The shell's own
    **dict.fromkeys(("builtin", "nocorrect", "noglob"), Wrapper()),
    "command": Wrapper(inert="-v -V"),
    "eval": Wrapper(joins=True),
    "exec": Wrapper("-a"),
    "time": Wrapper("-f -o --format --output"),
    # The system's
    **dict.fromkeys(("busybox", "chronic", "nohup", "setsid", "unbuffer"), Wrapper()),
    **dict.fromkeys(("timeout", "gtimeout"), Wrapper("-k -s --kill-after --signal", operands=1)),
    "arch": Wrapper("-arch"),
    "caffeinate": Wrapper("-t -w"),
    "doas": Wrapper("-u -a -C", inert="-C -L"),
    "env": Wrapper("-u -C -P -a -S --unset --chdir --argv0 --split-string"),
    "flock": Wrapper("-w -E --timeout --wait --conflict-exit-code", scripts="-c --command", operands=1),
    "ionice": Wrapper("-c -n --class --classdata", inert="-p -P -u"),
    "nice": Wrapper("-n --adjustment"),
    "script": Wrapper(scripts="-c --command", operands=1),
    "stdbuf": Wrapper("-i -o -e --input --output --error"),
    "strace": Wrapper("-e -o -p -s -u -E -P"),
    "sudo": Wrapper(_SUDO, inert="-e -l -v -V -K --edit --list --validate"),
    "taskset": Wrapper(inert="-p --pid", operands=1),
    "watch": Wrapper("-n -q --interval --equexit", joins=True),
    "xargs": Wrapper(_XARGS),
    "xvfb-run": Wrapper("-e -f -n -p -s -w --error-file --auth-file --server-num --server-args --wait"),
    # JavaScript
    "bun": Wrapper("-p -F --package --cwd --filter", verbs="x", packages=True),
    "bunx": Wrapper("-p --package", packages=True),
    "corepack": Wrapper(packages=True),
    "cross-env": Wrapper(),
    "dotenv": Wrapper("-e -f -v --file"),
    "fnm": Wrapper("--using", verbs="exec"),
    "npm": Wrapper(_NPM, verbs="exec|x", scripts="-c --call", packages=True),
    "npx": Wrapper(_NPM, scripts="-c --call", packages=True),
    "nvm": Wrapper(verbs="exec", skips=r"v?\d.*|lts/.*|default|stable"),
    "pnpm": Wrapper("-C -F --dir --filter --package", verbs="exec|dlx", shells="-c --shell-mode", packages=True),
    "pnpx": Wrapper("--package", packages=True),
    "volta": Wrapper("--node --npm --pnpm --yarn --env", verbs="run"),
    "yarn": Wrapper("-p --package --cwd", verbs="exec|dlx", packages=True),
    # Python
    **dict.fromkeys(("conda", "mamba", "micromamba"), Wrapper("-n -p --name --prefix --cwd", verbs="run")),
    **dict.fromkeys(("pipenv", "rye"), Wrapper(verbs="run")),
    "hatch": Wrapper("-e --env", verbs="run"),
    "pdm": Wrapper("-p --project", verbs="run"),
    "pipx": Wrapper("--spec --python --index-url --pip-args", verbs="run", packages=True),
    "pixi": Wrapper("-e --environment --manifest-path", verbs="run"),
    "poetry": Wrapper("-C -P --directory --project", verbs="run"),
    "uv": Wrapper(_UV, verbs="run|tool run", packages=True),
    "uvx": Wrapper(_UV, packages=True),
    # Other tool chains
    **dict.fromkeys(("asdf", "pyenv", "rbenv"), Wrapper(verbs="exec")),
    "bundle": Wrapper("--gemfile", verbs="exec"),
    "devbox": Wrapper("-c -e --config --env --env-file --environment", verbs="run"),
    "devenv": Wrapper(verbs="shell"),
    "dotenvx": Wrapper("-e -f --env --env-file", verbs="run"),
    "infisical": Wrapper("--env --path", verbs="run", scripts="-c --command"),
    "mise": Wrapper(verbs="exec|x", starts="--"),
    "nix": Wrapper(verbs="develop|shell", starts="-c --command"),
    "nix-shell": Wrapper("-A -I -p --attr", scripts="--run --command"),
    "direnv": Wrapper(verbs="exec", operands=1),
    "doppler": Wrapper("-p -c --project --config", verbs="run", scripts="--command"),
    "op": Wrapper("--env-file", verbs="run"),
    "rtk": Wrapper(skips="proxy|err|test|summary"),
    "rustup": Wrapper(verbs="run", operands=1),
    "xcrun": Wrapper("-sdk --sdk --toolchain", inert="-f --find"),
}


def run_by(command: Command) -> Started:
    program = command.words[0]
    if program in _IRREGULAR:
        return _IRREGULAR[program](command, command.words[1:])
    if program in _WRAPPERS:
        return _regular(command, command.words[1:])
    if is_interpreter(program):
        return _python(command, command.words[1:])
    if program.endswith(("-content", "-file", "-item", "-object", "-string")):
        from oncetold.checks.shell.powershell import posix_twin

        return [posix_twin(command)]
    return []


def _regular(command: Command, arguments: list[str]) -> Started:
    wrapper = _WRAPPERS[command.words[0]]
    options, words = wrapper.split(arguments)
    if command.words[0] in _TAKE_A_BARE_PROGRAM and words and words[0] in _PACKAGED_PROGRAMS.split():
        yield command.starting(words)
        return
    verbs = [verb for verb in map(str.split, wrapper.verbs.split("|")) if words[: len(verb)] == verb]
    if not verbs:
        return
    if wrapper.starts:
        words = list(dropwhile(lambda word: word not in wrapper.starts.split(), words))[1:]
    else:
        later_options, words = wrapper.split(words[len(verbs[0]) + wrapper.operands :])
        options.update(later_options)
    if options.keys() & {*wrapper.inert.split(), "--help", "--version"}:
        return
    if wrapper.skips and words[1:] and re.fullmatch(wrapper.skips, words[0]):
        del words[0]

    if scripts := [options[option] for option in wrapper.scripts.split() if option in options]:
        yield Script(scripts[0])
    elif wrapper.joins or options.keys() & wrapper.shells.split():
        yield Script(" ".join(words))
    else:
        if words and wrapper.packages:  # `npm@10`, `@scope/tool@latest`, `ruff==0.6`
            words[0] = words[0][:1] + words[0][1:].partition("@")[0].partition("==")[0]
        yield command.starting(list(dropwhile(is_assignment, words)))


def _shell(command: Command, arguments: list[str]) -> Started:
    # A word such as `+e` or `+o` turns an option off, and is no operand.
    dashed = ["-o" if word == "+o" else word for word in arguments]
    dashed = ["-e" if word.startswith("+") else word for word in dashed]
    options, rest = split_options(dashed, ["-o", "-O", "--rcfile", "--init-file"])
    operands = arguments[len(arguments) - len(rest) :]
    if options.keys() & {"-n", "--help", "--version"}:
        return
    if "-c" in options:
        settings = "set -o pipefail\n" if options.get("-o") == "pipefail" else ""
        yield Script(settings + "".join(operands[:1]), operands[2:])
    elif "-s" in options:
        yield Script(command.input, operands)
    elif not operands or operands[0] in ("-", "/dev/stdin"):
        yield Script(command.input, operands[1:])
    else:
        yield command.starting(operands)


def _python(command: Command, arguments: list[str]) -> Started:
    """Whatever follows the module's or the script's name is its own, options included."""
    for at, word in enumerate(arguments):
        switches, found, module = word.partition("m")
        if found and switches.rstrip("BEIOPSbdqsuv") == "-":
            yield command.starting([*module.split(), *arguments[at + 1 :]])
            return
        if word in ("-", "-c"):
            return
        if not word.startswith("-") and command.words[at] not in ("-W", "-X"):
            yield command.starting(arguments[at:])
            return


def _script_file(command: Command, arguments: list[str]) -> Started:
    if arguments == ["/dev/stdin"] and command.words[0] != "node":
        yield Script(command.input)
    elif arguments and "." in arguments[0] and not arguments[0].startswith("-"):
        yield command.starting(arguments)


def _sudo(command: Command, arguments: list[str]) -> Started:
    options, words = _WRAPPERS["sudo"].split(arguments)
    if not words and options.keys() & {"-i", "-s", "--login", "--shell"}:
        yield Script(command.input)
    else:
        yield from _regular(command, arguments)


def _su(command: Command, arguments: list[str]) -> Started:
    valued = ["-c", "--command", "-s", "--shell", "-g", "--group", "-u", "--user"]
    options, words = split_options(arguments, valued)
    if options.keys() & {"-u", "--user"}:
        yield command.starting(words)
    else:
        options.update(split_options(words[1:], valued)[0])  # those after the user's name
        yield Script(options.get("-c") or options.get("--command") or command.input)


def _env(command: Command, arguments: list[str]) -> Started:
    options, words = _WRAPPERS["env"].split(arguments)
    if line := options.get("-S") or options.get("--split-string"):
        yield Script(f'env {line} "$@"' if words else f"env {line}", words)
    else:
        yield from _regular(command, arguments)


def _xargs(command: Command, arguments: list[str]) -> Started:
    """Its input becomes arguments, so the command that it starts does not read it."""
    options, _ = _WRAPPERS["xargs"].split(arguments)
    supplied = [] if options.keys() & {"-I", "-i", "-J", "--replace"} else command.input.split()
    for inner in _regular(command, arguments):
        if isinstance(inner, Command) and inner.typed:
            yield Command(inner.typed + supplied)


def _find(command: Command, arguments: list[str]) -> Started:
    words: list[str] | None = None  # of the action that is being read
    for word in arguments:
        if words is None:
            words = [] if word in ("-exec", "-execdir", "-ok", "-okdir") else None
        elif words and (word == ";" or (word == "+" and words[-1] == "{}")):
            yield Command(words)
            words = None
        else:
            words.append(word)


def _trap(command: Command, arguments: list[str]) -> Started:
    options, words = split_options(arguments, [])
    if len(words) > 1 and not options and arguments[0] != "-":
        yield Script(words[0])


def _parallel(command: Command, arguments: list[str]) -> Started:
    _, words = split_options(arguments, ["-j", "-P", "-n", "-N", "-I", "-a", "--jobs", "--halt", "--joblog"])
    if words[:1] == [":::"]:  # with no command before it, each argument is one
        yield from map(Script, words[1:])
    else:
        yield Script(" ".join(takewhile(lambda word: word != ":::", words)))


def _concurrently(command: Command, arguments: list[str]) -> Started:
    _, words = split_options(arguments, ["-n", "-c", "-p", "-s", "--names", "--prefix-colors", "--prefix"])
    yield from map(Script, words)


def _git(command: Command, arguments: list[str]) -> Started:
    words = from_subcommand(command.words)
    if words[:2] == ["bisect", "run"]:
        yield Command(words[2:])
    elif words[:1] == ["submodule"] and "foreach" in words[1:3]:
        _, inner = split_options(words[words.index("foreach") + 1 :], [])
        yield Script(inner[0]) if len(inner) == 1 else Command(inner)
    elif words[:1] == ["rebase"]:
        yield from (Script(text) for option, text in zip(words, words[1:]) if option in ("-x", "--exec"))


def _powershell(command: Command, arguments: list[str]) -> Started:
    for end, word in enumerate(arguments, 1):
        if word.lower() in ("-c", "-command", "/c", "//c"):
            yield from _invoke_expression(command, arguments[end:])
            return
        if word.lower() in ("-f", "-file"):
            yield Command(arguments[end:])
            return


def _invoke_expression(command: Command, arguments: list[str]) -> Started:
    if arguments:
        yield Script(" ".join(arguments), is_powershell=True)


_IRREGULAR = {
    **dict.fromkeys(SHELLS, _shell),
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
