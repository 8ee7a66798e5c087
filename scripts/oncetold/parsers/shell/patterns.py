"""Whether a command is the one that a check names, such as `git push -f` or `bun run test*`."""

from __future__ import annotations

from oncetold.parsers.shell.calls import program_name
from oncetold.parsers.shell.grammar import parse
from oncetold.parsers.shell.limits import Budget, OverLimit, Unparsable
from oncetold.parsers.shell.wrappers import is_interpreter

ANY = "\1"  # what a star becomes in a pattern's words, where a star that stays stands for itself
_KEPT_STAR = "\2"
_KUBERNETES = "-n -s --namespace --context --kube-context --kubeconfig --cluster --user --server --token --as"
_CONTAINERS = "-c -H -l --context --host --config --log-level"
_PIP = "--python --proxy --log --cache-dir --timeout"
_TASKS = "-C -P -p --directory --project"
# Their long options have one dash, so `-cover` is no bundle that holds `-v`.
_WITHOUT_BUNDLES = ("dotnet", "ffmpeg", "find", "go", "java", "mvn", "mvnw", "terraform", "tofu", "xcodebuild")
# The programs that have subcommands, each with the options that take a value in front of one.
_VALUED_OPTIONS = {
    **dict.fromkeys(("apt", "apt-get", "brew", "bundle", "dnf", "dotnet", "gem", "pipenv", "pipx", "svn"), ""),
    **dict.fromkeys(("conda", "deno", "flutter", "mamba", "rustup", "terraform", "tofu"), ""),
    **dict.fromkeys(("docker", "podman"), _CONTAINERS),
    **dict.fromkeys(("kubectl", "helm", "oc"), _KUBERNETES),
    **dict.fromkeys(("pip", "pip3"), _PIP),
    **dict.fromkeys(("pdm", "poetry"), _TASKS),
    **dict.fromkeys(("gh", "glab"), "-R --repo"),
    **dict.fromkeys(("hg", "jj"), "-R --repository --cwd --config"),
    "aws": "--profile --region --output --endpoint-url --query",
    "bun": "-F --cwd --filter",
    "cargo": "-C -Z --config --color --manifest-path",
    "composer": "-d --working-dir",
    "docker-compose": "-f -p --file --project-name --profile --env-file --project-directory",
    "git": "-C -c --git-dir --work-tree --namespace",
    "go": "-C",
    "npm": "-w -C --workspace --prefix --registry --cache --userconfig --loglevel",
    "pnpm": "-C -F --dir --filter --reporter --loglevel --workspace-concurrency",
    "systemctl": "-H -M --host --machine",
    "uv": "--directory --project --cache-dir --config-file --color --python",
    "yarn": "workspace --cwd --registry",
}


def pattern_words(pattern: str) -> list[str]:
    """No words, so no match, if the pattern's quotes do not make one command."""
    pattern = pattern.replace("\\*", _KEPT_STAR).replace("*", ANY)
    words = [word.replace(_KEPT_STAR, "*") for word in _split(pattern)]
    names_a_script = len(words) > 1 and not words[1].startswith("-") and "." in words[1]
    if names_a_script and is_interpreter(words[0]):
        words = words[1:]
    return [program_name(words[0]), *words[1:]] if words else []


def _split(pattern: str) -> list[str]:
    if not any(quote in pattern for quote in "'\"\\"):
        return pattern.split()
    try:
        calls = parse(pattern, Budget()).calls
    except (Unparsable, OverLimit):
        return []
    return calls[0].words if len(calls) == 1 else []


def fits(wanted: list[str], words: list[str]) -> bool:
    """The same program, and then the other words, whole and in order."""
    if not wanted or not _is_word(wanted[0].lower(), words[0].lower()):
        return False
    rest, arguments = wanted[1:], words[1:]
    if rest and not rest[0].startswith("-") and words[0] in _VALUED_OPTIONS:
        arguments = from_subcommand(words)
        if not (arguments and _is_word(rest[0], arguments[0])):
            return False
    return _holds_in_order(rest, arguments, has_bundles=words[0] not in _WITHOUT_BUNDLES)


def from_subcommand(words: list[str]) -> list[str]:
    """The arguments, less the options that the program itself takes first."""
    valued = _VALUED_OPTIONS.get(words[0], "").split()
    at = 1
    while at < len(words) and (words[at].startswith(("-", "+")) or words[at] in valued):
        at += 2 if words[at] in valued else 1
    return words[at:]


def _holds_in_order(wanted: list[str], arguments: list[str], has_bundles: bool) -> bool:
    left = arguments[::-1]
    for word in wanted:
        while left:
            remainder = _without(word, left.pop(), has_bundles)
            if remainder is not None:
                left += remainder
                break
        else:
            return False
    return True


def _without(word: str, argument: str, has_bundles: bool) -> list[str] | None:
    """What is left of an argument that holds the word, for the next word to be found in. None if it does not."""
    if _is_word(word, argument):
        return []
    option, equals, value = argument.partition("=")
    if equals and option.startswith("-") and _is_word(word, option):
        return [value]
    if has_bundles and _is_bundle(word) and _is_bundle(argument) and set(word) <= set(argument):
        return ["-" + "".join([letter for letter in argument if letter not in word])]
    return None


def _is_bundle(word: str) -> bool:
    return word.startswith("-") and word[1:].isalnum()


def _is_word(wanted: str, word: str) -> bool:
    if ANY not in wanted:
        return wanted == word
    first, *middle, last = wanted.split(ANY)
    if not word.startswith(first):
        return False
    at = len(first)
    for part in middle:
        at = word.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return word[at:].endswith(last)
