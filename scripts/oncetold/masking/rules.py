"""What the masking tables are written in: placeholders, telling words and two kinds of rule.

A mark is one control character, so no rule can take a placeholder for a word, a label or a value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

CREDENTIAL, CONTACT, SERVER_IP, HOST, USER, CLIENT = MARKS = "\x01", "\x02", "\x03", "\x04", "\x05", "\x06"
PLACEHOLDERS = {
    CREDENTIAL: "[CREDENTIAL]",
    CONTACT: "[CONTACT]",
    SERVER_IP: "[SERVER_IP]",
    HOST: "[HOST]",
    USER: "[USER]",
    CLIENT: "[CLIENT]",
}

Span = tuple[int, int]

ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
REACH = 120  # how far a test sees to either side, which keeps the whole linear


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


def _words(text: str) -> list[str]:
    return [word.replace("+", " ") for word in text.split()]


# Labels of a secret that is several words long.
PHRASES = _words(
    "passphrase pass+phrase recovery+phrase seed+phrase secret+phrase backup+phrase mnemonic seed+words recovery+words "
    "wallet+seed recovery+code recovery+codes backup+code backup+codes recovery+key app+password security+answer "
    "seed: 12+words 24+words maiden+name cookie: 助记词 сид-фраза"
)
# Labels of a secret that may be a plain word.
PASSWORDS = _words(
    "password pasword passwrd passowrd passwd passcode pass+is pwd pw psk pswd requirepass secret creds credentials "
    "identified+by passwort kennwort wachtwoord lösenord adgangskode passord salasana salasana+on segreto secreto "
    "mot+de+passe mdp contraseña contrasena clave senha palavra-passe parola hasło hasło+to haslo heslo geslo lozinka "
    "jelszó şifre sifre пароль пароля паролем парола κωδικός kata+sandi mật+khẩu पासवर्ड รหัสผ่าน סיסמה كلمة+المرور "
    "كلمة+السر 密码 密碼 口令 パスワード 暗証番号 合言葉 비밀번호 비번 암호"
)
# Labels that have everyday meanings too, so their value has to be assigned or look odd.
HINTS = _words(
    "pass token key apikey auth authorization bearer credential pin otp totp 2fa mfa cvv cvc login salt sig signature "
    "sessionid sessid sid wifi unlock alarm access+code door+code security+code combination license "
    "licence schlüssel geheimzahl jeton clé código chave chiave "
    "klucz klíč токен ключ пин код 密钥 密鑰 秘钥 令牌 验证码 トークン キー "
    "토큰 인증번호"
)
UNSPACED_LINKS = "是为為成はがを는은"
# Words that may stand between the link and the value, and those that open an aside: "the password for x is".
FILLERS = _words("now just still actually simply currently always übrigens bearer basic jetzt maintenant ahora agora")
QUALIFIERS = _words("for of on to at in should should've must will would here there i we you that if since van voor")
# Words that announce the value, besides English "is" and "to".
LINKS = {
    *_words(
        "s it's its ist heißt lautet war auf est c'est es era é è är er je jest este adalah là это теперь на - – — →"
    ),
    *UNSPACED_LINKS,
}
# Words that follow "the password is" in a sentence that gives nothing away.
COMMON = set(
    _words(
        "about after again all already also and any anything are was bad because been before being blank both broken "
        "but can case-sensitive change check correct default different does don't done empty every false field file "
        "fine first flag for form from get gone good has have here hidden how incorrect inside instead into invalid "
        "its just keep kept last leave lives log login long longer lost make mandatory more most must needs never new "
        "next none not nothing now null off okay old once one only optional other our out over per plain please "
        "private public put read reset right run safe same secret secure see sensitive sent set short should shown "
        "something still str string strong that the their them then there these they this those too true try under "
        "unique unset use user valid very via visible weak what when where which who why will with without work "
        "written wrong yes yet you your falsch nicht das der die ein faux pas les une dans incorrecta incorrecto una "
        "los errada não sbagliata non nie"
    )
)


class Found:
    """A candidate, with the text around it on its line."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text, self.start, self.end = text, start, end
        self.value = text[start:end]

    @property
    def before(self) -> str:
        return self.text[max(self.start - REACH, 0) : self.start].rpartition("\n")[2]

    @property
    def after(self) -> str:
        return self.text[self.end : self.end + REACH].partition("\n")[0]

    def follows(self, words: Iterable[str], within: int = 1) -> bool:
        """Whether one of `words` is among the last `within` words before the candidate."""
        lead = self.before.lower().rstrip("\"'`*( ")
        return any(word.strip("\"'`*:=(,") in words for word in lead.split()[-within:])


class Rule:
    """Runs only on text that holds one of its lower-case `cues`, which are parted by `|`."""

    def __init__(self, mark: str, cues: str, test: Callable[[Found], bool] | None) -> None:
        self.mark, self.cues, self.test = mark, cues.split("|"), test

    def candidates(self, text: str) -> Iterator[Span]:
        raise NotImplementedError

    def find(self, text: str) -> Iterator[Found]:
        if not any(map(text.lower().__contains__, self.cues)):
            return
        for span in self.candidates(text):
            found = Found(text, *span)
            if not self.test or self.test(found):
                yield found

    def apply(self, text: str) -> str:
        return cover_spans(text, ((found.start, found.end) for found in self.find(text)), self.mark)


class Words(Rule):
    """Tests each run of ASCII letters, digits and `joiners`, less the `trim` at its ends. It needs no `re`."""

    def __init__(
        self, mark: str, test: Callable[[Found], bool], joiners: str, shortest: int, cues: str = "", trim: str = ""
    ) -> None:
        super().__init__(mark, cues, test)
        self.alphabet, self.shortest, self.trim = (ALPHANUMERIC + joiners).encode(), shortest, trim.encode()

    def candidates(self, text: str) -> Iterator[Span]:
        others = bytes(range(256)).translate(None, self.alphabet)
        one_byte_each = text.encode("ascii", "replace").translate(bytes.maketrans(others, b" " * len(others)))
        start = 0
        for run in one_byte_each.split(b" "):
            if len(run) >= self.shortest and len(word := run.strip(self.trim)) >= self.shortest:
                first = start + run.index(word)
                yield first, first + len(word)
            start += len(run) + 1


class Pattern(Rule):
    """Tests the last group of each match, in any case. `<cue>` in the pattern stands for any one of the cues.

    Importing `re` costs half of Python's start-up, so that waits until the text has a cue and passes `when`.
    A pattern stays linear by opening with a literal or a look-behind, and by bounding what may fail later.
    """

    def __init__(
        self,
        mark: str,
        cues: str,
        pattern: str,
        test: Callable[[Found], bool] | None = None,
        when: Callable[[str], bool] = bool,
    ) -> None:
        super().__init__(mark, cues, test)
        self.pattern, self.when = pattern, when

    def candidates(self, text: str) -> Iterator[Span]:
        if not self.when(text):
            return
        import re

        present = filter(text.lower().__contains__, self.cues)  # a shorter pattern compiles sooner
        cues = "|".join(map(re.escape, present))
        for match in re.finditer(self.pattern.replace("<cue>", f"(?:{cues})"), text, re.ASCII | re.IGNORECASE):
            yield match.span(match.lastindex or 0)


def cover_spans(text: str, spans: Iterable[Span], mark: str) -> str:
    """Masks `spans`, which come in order of their start and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], cover(text[start:end], mark)]
        elif end > done:
            parts.append(cover(mark + text[done:end], mark)[1:])
        done = max(done, end)
    return "".join(parts) + text[done:]
