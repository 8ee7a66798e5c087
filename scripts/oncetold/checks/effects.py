"""What a shell command plainly does: the files that it reads or changes, the message that it gives, where it pushes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from oncetold.checks.shell.command import Command, all_options, from_subcommand, split_options
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import Edit, Read, edits_in
from oncetold.core import files, globs

UNKNOWN = "$?"  # stands in a path for a part that the script does not spell out
_MAX_MATCHES, _MAX_DEPTH, _MAX_LATER = 200, 50, 10
_WILDCARDS = frozenset("*?{")
_GREP = "-e -f -m -A -B -C --regexp --file --max-count --include --exclude --exclude-dir --glob --type --context"
# Programs that show their files, each with its options that take a value. The first two kinds take a script first.
_SEARCHERS = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "zgrep", "ag", "ack"), _GREP),
    "rg": f"{_GREP} -g -t -T",
}
_FILTERS = {
    **dict.fromkeys(("awk", "gawk", "mawk"), "-F -v -f -e"),
    **dict.fromkeys(("sed", "gsed"), "-e -f --expression --file"),
    **dict.fromkeys(("jq", "yq"), "-f --indent"),
    "perl": "-e -E -M -m -I",
}
_PRINTERS = {
    **dict.fromkeys(("cat", "less", "more", "tac", "nl", "rev", "zcat", "bat", "batcat", "strings", "uniq"), ""),
    **dict.fromkeys(("diff", "sdiff", "comm", "paste", "column", "fold", "fmt", "pr", "expand", "base64"), ""),
    **dict.fromkeys(("xxd", "od", "hexdump", "iconv"), ""),
    **dict.fromkeys(("head", "tail"), "-n -c -s --lines --bytes"),
    "cut": "-d -f -c -b",
    "sort": "-k -t -o",
}
_INTERPRETERS = ("python", "node", "bun", "deno", "ruby", "php")
_OPENS_A_FILE = (
    r"""\b(?:open|readFile(?:Sync)?|readTextFile(?:Sync)?|File\.read|file_get_contents|Path(?=\([^()]*\)\.read_))"""
    r"""\(["']([^"'\n]+)["'](?!, *(?:mode=)?["'][wax])(?= *[,)])"""
)
_IN_PLACE_EDITORS = ("sed", "gsed", "perl")
# What is deleted, and the later command that makes it afresh.
_REMADE_BY = {
    r"^(?!.*migrat)": r"(?:\b|code)gen(?:erate)?(?![a-z])|protoc",
    r"\b(?:dist|build|out|gen|generated)\b": r"\b(?:build|compile|make|tsc)\b",
    r"\block\b": r"\b(?:install|i|lock|sync|update)\b",
}
_MAKES_NOTHING = ("rm", "cd", "ls", "mkdir", "echo", "cat", "git", "grep", "cp", "mv", "tee", "touch", "sed", "find")
_STANDARD_OUTPUT = (">", ">>", ">|", "1>", "1>>", "&>", "&>>")
_HOME = ("$HOME", "${HOME}", "$USERPROFILE")
_HERE = ("$PWD", "${PWD}", "$(pwd)", "`pwd`")
_ROOT = ("$(git rev-parse --show-toplevel)", "$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}")

EVERY_BRANCH = "*"

ReadFile = Callable[[str], "str | None"]  # takes a file's name as the script has it; None if its text is unknown

# The options that give a subject, the text after it, and a file that holds that text.
_COMMITS = ((), ("-m", "--message", "--trailer"), ("-F", "--file"))
_MESSAGE_OPTIONS = {
    **dict.fromkeys(("git", "hg", "jj", "svn"), _COMMITS),
    "gh": (("-t", "--title", "--subject"), ("-b", "--body", "--notes"), ("-F", "--body-file", "--notes-file")),
    "glab": (("-t", "--title"), ("-d", "--description"), ()),
}
_PRINTS_A_FILE = r"""(?:\$\(|`)(?:cat +|< *)["']?([^\s"'`$()|<>;&]+)["']?[)`]"""

_NAMING_A_BRANCH = ["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"]
_PUSH_OPTIONS = ["-o", "--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules"]
_NAMES_THE_CURRENT_BRANCH = (
    "HEAD",
    "@",
    "$(git branch --show-current)",
    "$(git rev-parse --abbrev-ref HEAD)",
    "$(git symbolic-ref --short HEAD)",
)


class Effects:
    """What one command does, in a script that starts in the folder `start`."""

    def __init__(self, command: Command, start: str, workspace: Workspace) -> None:
        self.command = command
        self._workspace = workspace
        self.folder = self._resolved(command.folder, start) if command.folder else start
        self.git_arguments = from_subcommand(command.words) if command.words[0] == "git" else []

    def path_of(self, word: str = "") -> str:
        """The absolute path for a word or, with none, the folder that the command runs in."""
        return self._resolved(word, self.folder) if word else self.folder

    def repository_folder(self) -> str:
        """The folder that it runs in, or the one that `git -C` names."""
        if self.command.words[0] != "git":
            return self.folder
        options, _ = split_options(self.command.words[1:], ["-C", "-c"])
        return self.path_of(options.get("-C", ""))

    def makes_a_checkout(self) -> bool:
        return self.git_arguments[:1] in (["clone"], ["init"]) or self.git_arguments[:2] == ["worktree", "add"]

    def branch_after(self) -> str | None:
        """The branch that it switches to: None if it stays, and empty if the script does not say."""
        if self.command.words[0] == "gh" and from_subcommand(self.command.words)[:2] == ["pr", "checkout"]:
            return ""
        arguments = self.git_arguments
        if arguments[:1] not in (["switch"], ["checkout"]) or "--" in arguments[:-1]:
            return None
        given, operands = all_options(arguments[1:], _NAMING_A_BRANCH)
        options = dict(given)
        if named := [options[name] for name in _NAMING_A_BRANCH if name in options]:
            branch = named[0]
        elif "--detach" in options or "-d" in options or operands == ["-"]:
            return ""
        elif len(operands) != 1 or "-p" in options:
            return None
        else:
            branch = operands[0]
            if arguments[0] == "checkout" and (branch == "." or self._workspace.exists(self.path_of(branch))):
                return None
            if "-t" in options or "--track" in options:
                branch = branch.partition("/")[2]
        return branch if self.command.is_known(branch) else ""

    def _resolved(self, path: str, folder: str) -> str:
        if "$" in path or "`" in path:
            for names, value in ((_HOME, "~"), (_HERE, folder), (_ROOT, self._workspace.root)):
                for name in names:
                    if path == name or path.startswith(name + "/"):
                        path = value + path[len(name) :]
            for expansion in ("$OLDPWD", *self.command.expansions):
                path = path.replace(expansion, UNKNOWN)
        return files.absolute(path.replace("{}", UNKNOWN), folder)  # which find and xargs fill in

    def reads(self) -> list[Read]:
        program, *arguments = self.command.words
        names = []
        if program in _PRINTERS:
            names = all_options(arguments, _PRINTERS[program].split())[1]
        elif valued := _SEARCHERS.get(program) or _FILTERS.get(program):
            options, operands = _after_the_script(arguments, valued)
            names = [] if program in _IN_PLACE_EDITORS and _is_in_place(options) else operands
        elif program == "dd":
            names = [word.removeprefix("if=") for word in arguments if word.startswith("if=")]
        elif self.git_arguments[:1] in (["show"], ["cat-file"]):
            names = [word.partition(":")[2] for word in arguments if not word.startswith("-")]
        elif program.rstrip("0123456789.") in _INTERPRETERS:
            names = re.findall(_OPENS_A_FILE, " ".join([*arguments, self.command.input]))
        for operator, target in self.command.redirects:
            if operator == "<" and program != "wc":
                names.append(target)
        return [Read(path, program in _SEARCHERS) for path in self._paths(names)]

    def edits(self) -> list[Edit]:
        """What it writes, moves or deletes, devices aside."""
        found = self._by_the_program()
        found += map(self._by_redirect, self.command.writes)
        return [edit for edit in found if not (edit.path.startswith("/dev/") or edit.path[-4:].lower() == "\\nul")]

    def _by_the_program(self) -> list[Edit]:
        program, *arguments = self.command.words
        if program == "git" and arguments[:1] in (["mv"], ["rm"]) and {"--cached", "-n"}.isdisjoint(arguments):
            program, *arguments = arguments
        if program in _IN_PLACE_EDITORS:
            options, names = _after_the_script(arguments, _FILTERS[program])
            return [Edit(path) for path in self._paths(names)] if _is_in_place(options) else []
        if program == "tee":
            given, names = all_options(arguments, [])
            appends = any(name in ("-a", "--append") for name, _ in given)
            text = self.command.input
            return [self._written(path, text, appends) for path in self._paths(names)]
        if program in ("rm", "unlink"):
            return [self._deleted(path) for path in self._paths(all_options(arguments, [])[1])]
        if program == "truncate":
            return [Edit(path) for path in self._paths(all_options(arguments, ["-s", "-r", "--size"])[1])]
        if program in ("apply_patch", "applypatch"):
            return edits_in(" ".join(arguments) or self.command.input, self.path_of())
        if program in ("cp", "mv"):
            return self._copied(arguments, removes_the_source=program == "mv")
        return []

    def _copied(self, arguments: list[str], removes_the_source: bool) -> list[Edit]:
        given, names = all_options(arguments, ["-t", "-S", "--target-directory", "--suffix"])
        names += [f"{value}/" for name, value in given if name in ("-t", "--target-directory")]
        if len(names) < 2:
            return []
        sources, target = self._paths(names[:-1]), self.path_of(names[-1])
        goes_inside = names[-1].endswith("/") or len(sources) > 1 or self._workspace.is_folder(target)
        edits = [self._deleted(source) for source in sources if removes_the_source]
        for source in sources:
            path = os.path.join(target, os.path.basename(source)) if goes_inside else target
            edits.append(Edit(path, is_folder=self._workspace.is_folder(source)))
        return edits

    def _deleted(self, path: str) -> Edit:
        return Edit(path, deletes=True, is_folder=self._workspace.is_folder(path))

    def _by_redirect(self, target: str) -> Edit:
        operator = next((operator for operator, to in self.command.redirects if to == target), "")
        text = self.command.output if operator in _STANDARD_OUTPUT else ""
        if text and self.command.typed[0] == "echo":
            text += "\n"
        return self._written(self.path_of(target), text, operator.endswith(">>"))

    def _written(self, path: str, text: str, appends: bool) -> Edit:
        has_gaps = not self.command.is_known(text)
        for expansion in self.command.expansions:
            text = text.replace(expansion, "")
        if appends:
            return Edit(path, addition=text or None, has_gaps=has_gaps)
        return Edit(path, content=text or None, has_gaps=has_gaps)

    def _paths(self, names: list[str]) -> list[str]:
        """The files that wildcards stand for. As in the shell, they stay if there are none."""
        paths = []
        for name in names:
            if name not in ("", "-"):
                path = self.path_of(name)
                paths += self._matching(path) or [path]
        return paths

    def _matching(self, path: str) -> list[str]:
        if _WILDCARDS.isdisjoint(path) or UNKNOWN in path or path.count(os.sep) > _MAX_DEPTH:
            return [path]
        above, pattern = os.path.split(path)
        found = []
        for folder in self._matching(above) if above != path else ():
            visible = [name for name in self._workspace.names_in(folder) if name[0] != "." or pattern[:1] == "."]
            found += [os.path.join(folder, name) for name in visible if globs.matches(pattern, name)]
        return found[:_MAX_MATCHES]


def clears_for_a_generator(command: Command) -> bool:
    """Whether it is an `rm` of what the script then generates: `rm -rf gen && pnpm codegen`."""
    if command.words[0] != "rm":
        return False
    names = all_options(command.words[1:], [])[1]
    later = command.script[command.position + 1 :][:_MAX_LATER]
    runs = "\n".join(" ".join(other.words) for other in later if other.words[0] not in _MAKES_NOTHING)
    remade = [deleted for deleted, maker in _REMADE_BY.items() if re.search(maker, runs)]
    return all(any(re.search(deleted, name) for deleted in remade) for name in names)


def _after_the_script(arguments: list[str], valued: str) -> tuple[dict[str, str], list[str]]:
    """The options and files of sed, awk or grep, whose script is the first operand or an option."""
    given, operands = all_options(arguments, valued.split())
    options = dict(given)
    if _is_in_place(options) and operands[:1] in ([""], [".bak"]):
        operands = operands[1:]  # BSD's sed takes the backup's suffix as a word of its own
    has_script = not options.keys().isdisjoint(("-e", "-f", "--expression", "--regexp", "--file"))
    return options, operands if has_script or options.get("-E") else operands[1:]


def _is_in_place(options: dict[str, str]) -> bool:
    return "-i" in options or "--in-place" in options


def message_of(command: Command, read: ReadFile) -> tuple[str, bool] | None:
    """The message, and whether it starts with its subject. None if there is none, or if it cannot be known."""
    if command.words[0] not in _MESSAGE_OPTIONS:
        return None
    of_subject, of_body, of_file = _MESSAGE_OPTIONS[command.words[0]]
    given, _ = all_options(from_subcommand(command.words), [*of_subject, *of_body, *of_file])
    subject = [_spelled_out(value, command, read) for name, value in given if name in of_subject]
    files = [_text_of(value, command, read) for name, value in given if name in of_file]
    body = [_spelled_out(value, command, read) for name, value in given if name in of_body]
    parts = [*subject, *files, *body]
    message = "\n\n".join(part.strip() for part in parts if part)
    if None in parts or not message:
        return None
    names = {name for name, _ in given}
    adds_to_another = names & {"--fixup", "--squash"} or names.isdisjoint({*of_body, *of_file} - {"--trailer"})
    return message, bool(subject) or not (of_subject or adds_to_another)


def _spelled_out(text: str, command: Command, read: ReadFile) -> str | None:
    """The text with each `$(cat FILE)` filled in. None if anything else is left to the shell."""
    for expansion in [expansion for expansion in command.expansions if expansion in text]:
        printed = re.fullmatch(_PRINTS_A_FILE, expansion)
        value = read(printed[1]) if printed else None
        if value is None:
            return None
        text = text.replace(expansion, value.rstrip("\n"))
    return text


def _text_of(name: str, command: Command, read: ReadFile) -> str | None:
    if name in ("-", "/dev/stdin"):
        if command.input:
            return _spelled_out(command.input, command, read)
        source = command.piped_from
        if source and len(source.words) == 2 and source.words[0] == "cat":
            name = source.words[1]
        else:
            name = dict(command.redirects).get("<", "")
    return (read(name) or None) if name else None


def pushed_branches(command: Command, current: str | None, upstream_of: Callable[[str], str]) -> list[str] | None:
    """The remote's branches that it changes; None if they cannot be known.

    `upstream_of` gives the name that git's settings push a local branch to, or nothing.
    """
    given, operands = all_options(from_subcommand(command.words)[1:], _PUSH_OPTIONS)
    options = dict(given)
    refspecs = [refspec.removeprefix("+") for refspec in operands[1:]]
    if options.keys() & {"-n", "--dry-run", "-h", "--help"}:
        return []
    if options.keys() & {"--all", "--branches", "--mirror"} or ":" in refspecs:
        return [EVERY_BRANCH]
    if not refspecs and "--tags" not in options:
        return None if current is None else [upstream_of(current) or current]
    if "tag" in refspecs:
        del refspecs[refspecs.index("tag") : refspecs.index("tag") + 2]
    targets = [refspec.rpartition(":")[2] for refspec in refspecs]
    branches = [current if target in _NAMES_THE_CURRENT_BRANCH else target for target in targets]
    known = [branch for branch in branches if branch is not None and command.is_known(branch)]
    if branches and not known:
        return None
    names = [re.sub("^(?:refs/)?heads/", "", branch) for branch in known]
    return [name for name in names if not name.startswith(("refs/", "tags/"))]
