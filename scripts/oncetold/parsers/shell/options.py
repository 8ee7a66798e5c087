"""Tell a program's options from its operands, as getopt does."""

from __future__ import annotations


def split_options(arguments: list[str], valued: list[str]) -> tuple[dict[str, str], list[str]]:
    """The leading options with their values, and the rest. An option that is not in `valued` is taken for a switch."""
    options: dict[str, str] = {}
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        word = arguments[index]
        index += 1
        if word == "--":
            break
        if waiting := _note_options(word, valued, options):
            options[waiting] = "".join(arguments[index : index + 1])
            index += 1
    return options, arguments[index:]


def all_options(arguments: list[str], valued: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """As GNU programs read them: options may follow operands, and may repeat."""
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands += list(rest)
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        else:
            options: dict[str, str] = {}
            if waiting := _note_options(word, valued, options):
                options[waiting] = next(rest, "")
            given += options.items()
    return given, operands


def _note_options(word: str, valued: list[str], options: dict[str, str]) -> str:
    """Record the options in one word. Returns the one whose value is the next word, if any."""
    if word.startswith("--") or word in valued:
        name, equals, value = word.partition("=")
        options[name] = value
        return name if name in valued and not equals else ""
    for index, letter in enumerate(word[1:], start=2):
        name = "-" + letter
        if name in valued:
            options[name] = word[index:]
            return "" if word[index:] else name
        options[name] = ""
    return ""
