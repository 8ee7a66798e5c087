"""Placeholders, and the marks that stand for them while the rules run.

A mark is one control character, so no rule can take a placeholder for a word, a label or a value.
"""

CREDENTIAL, CONTACT, SERVER_IP, HOST, USER, CLIENT = MARKS = "\x01", "\x02", "\x03", "\x04", "\x05", "\x06"
PLACEHOLDERS = {
    CREDENTIAL: "[CREDENTIAL]",
    CONTACT: "[CONTACT]",
    SERVER_IP: "[SERVER_IP]",
    HOST: "[HOST]",
    USER: "[USER]",
    CLIENT: "[CLIENT]",
}


def to_marks(text: str) -> str:
    for mark, placeholder in PLACEHOLDERS.items():
        text = text.replace(mark, "\ufffd").replace(placeholder, mark)
    return text


def to_placeholders(text: str) -> str:
    for mark, placeholder in PLACEHOLDERS.items():
        text = text.replace(mark, placeholder)
    return text


def cover(value: str, mark: str) -> str:
    """One mark for each line of `value`, whose line breaks and indentation stay."""
    lines = ((line, line.strip()) for line in value.splitlines(keepends=True))
    return "".join(line.replace(words, mark, 1) if words and words not in MARKS else line for line, words in lines)
