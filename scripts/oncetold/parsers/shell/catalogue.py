"""Programs that run another command on this machine, and where in their arguments that command starts."""

from __future__ import annotations


class Wrapper:
    """Each list is one string of words.

    verbs:    subcommands that run something, such as `run`; a `+` joins the two words of `tool run`
    valued:   options that take a value
    scripts:  options whose value is a shell script
    inert:    options with which nothing is run
    shells:   options with which the operands are joined into a shell script
    operands: how many operands come before the command
    packages: whether the program may carry a version, as in `npm@10`
    """

    def __init__(
        self,
        valued: str = "",
        *,
        verbs: str = "",
        scripts: str = "",
        inert: str = "",
        shells: str = "",
        operands: int = 0,
        packages: bool = False,
    ) -> None:
        self.verbs = [verb.split("+") for verb in verbs.split()]
        self.scripts = scripts.split()
        self.valued = valued.split() + self.scripts
        self.inert = [*inert.split(), "--help", "--version"]
        self.shells = shells.split()
        self.operands = operands
        self.packages = packages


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
TAKE_A_BARE_PROGRAM = ("bun", "pnpm", "yarn")
PACKAGED_PROGRAMS = (
    "biome changeset cypress drizzle-kit eslint expo jest mocha next nx oxlint playwright prettier prisma stylelint "
    "supabase tsc tsx turbo typeorm vercel vite vitest vue-tsc wrangler"
)

WRAPPERS = {
    # The shell's own
    "builtin": _PLAIN,
    "command": Wrapper(inert="-v -V"),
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
    "nix-shell": Wrapper("-A -I -p --attr", scripts="--run --command"),
    "direnv": Wrapper(verbs="exec", operands=1),
    "doppler": Wrapper("-p -c --project --config", verbs="run", scripts="--command"),
    "op": Wrapper("--env-file", verbs="run"),
    "rbenv": _EXEC,
    "rustup": Wrapper(verbs="run", operands=1),
    "xcrun": Wrapper("-sdk --sdk --toolchain", inert="-f --find"),
}
