"""What comes after a word such as "password", in many languages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, islice

from oncetold.masking import shapes
from oncetold.masking.credentials import is_labelled_secret, is_set_literally, is_token
from oncetold.masking.rules import CREDENTIAL, MARKS, Found, Span, cover_spans, holds_any, listed
from oncetold.masking.shapes import COMMON, has_digit, looks_like_password, looks_like_token

# Labels of a secret that is several words long.
PHRASES = listed(
    "passphrase pass+phrase recovery+phrase seed+phrase secret+phrase backup+phrase mnemonic seed+words recovery+words "
    "wallet+seed recovery+code recovery+codes backup+code backup+codes recovery+key app+password security+answer "
    "seed: 12+words 24+words maiden+name cookie: 助记词 сид-фраза"
)
# Labels of a secret that may be a plain word.
PASSWORDS = listed(
    "password pasword passwrd passowrd passwd passcode pass+is pwd pw psk pswd requirepass secret creds credentials "
    "identified+by passwort kennwort wachtwoord lösenord adgangskode passord salasana salasana+on segreto secreto "
    "mot+de+passe mdp contraseña contrasena clave senha palavra-passe parola hasło hasło+to haslo heslo geslo lozinka "
    "jelszó şifre sifre пароль пароля паролем парола κωδικός kata+sandi mật+khẩu पासवर्ड รหัสผ่าน סיסמה كلمة+المرور "
    "كلمة+السر 密码 密碼 口令 パスワード 暗証番号 合言葉 비밀번호 비번 암호"
)
# Labels that have everyday meanings too, so their value has to be assigned or look odd.
HINTS = listed(
    "pass token key apikey auth authorization bearer credential pin otp totp 2fa mfa cvv cvc login salt sig signature "
    "sessionid sessid sid wifi unlock alarm access+code door+code security+code combination license "
    "licence schlüssel geheimzahl jeton clé código chave chiave "
    "klucz klíč токен ключ пин код 密钥 密鑰 秘钥 令牌 验证码 トークン キー "
    "토큰 인증번호"
)
UNSPACED_LINKS = "是为為成はがを는은"
# Words between the link and the value, and those that open an aside: "the password for x is".
FILLERS = listed("now just still actually simply currently always übrigens bearer basic jetzt maintenant ahora agora")
QUALIFIERS = listed("for of on to at in should should've must will would here there i we you that if since van voor")
# Words that announce the value, besides English "is" and "to".
_VERBS = listed("s it's its ist heißt lautet war auf est c'est es era é è är er je jest este adalah là это теперь на")
LINKS = {*_VERBS, *UNSPACED_LINKS, "-", "–", "—", "→"}
_SAYING = {*LINKS, *FILLERS, "is", "was", "be", "to"}
_NO_VALUES = {*COMMON, *LINKS, *FILLERS}

REACH = 300  # characters after a label
LEAD = 50  # characters before it
LONG_WORD = 9
NEAR = 8  # words after a label
_NEAR_A_HINT = 4
_SHORTEST_CODE = 6
_EVERYDAY = ("pin", "salt", "sig", "signature", "license", "licence", "unlock", "alarm", "combination", "код", "código")
_HOLDS_A_SECRET = ("api_key", "api-key", "api key", "apikey", "client_secret", "_pass", "sessionid", "sessid")
_MAY_HOLD_ONE = listed("token secret credential bearer authorization _key access+key accesskey accountkey secret+key")
QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」", "『": "』"}
ASSIGNS = ":=>：＝"
VALUE_FOLLOWS = listed("--password requirepass IDENTIFIED+BY PASSWORD asło+to alasana+on pw pass+is :")
WORD_ENDINGS = ("ed", "ing", "ly", "able", "ion", "ions", "ment", "ments", "ity", "ive", "ness", "less", "ance", "ence")
OFFERS = ("try", "it's", "its")
_STOPS = r"""\s,;<>(){}，。、；"`=：＝"""
# A password may hold a comma or a semicolon, but in a;b=c and a&b=c the next setting begins.
_INNER_SIGN = r"[,;&](?=[^\W_])(?![^\W\d][\w ]{0,27}=)"
_WORD = rf"""[{UNSPACED_LINKS}]|[^{_STOPS}:\].?|*\\'“‘«„「『](?:[^{_STOPS}&{UNSPACED_LINKS}]|{_INNER_SIGN})*"""


def mask_labelled(text: str, bluntly: bool = False) -> str:
    """Bluntly, even a plain word goes. Otherwise the value has to look like a secret."""
    spans: list[Span] = []
    for label in _labels_in(text):
        spans += label.any_values() if bluntly else label.odd_values()
        if (found := label.value_before()) and (bluntly or is_labelled_secret(found)):
            spans.append((found.start, found.end))
    return cover_spans(text, sorted(spans), CREDENTIAL)


def _labels_in(text: str) -> Iterator[_Label]:
    lower = text.replace("İ", "i").lower()  # the one letter that grows when lowered
    for kind in (PHRASES, PASSWORDS, HINTS):
        for name in [name for name in kind if name in lower]:
            for match in re.finditer(re.escape(name), lower):
                start, end = match.span()
                is_in_a_word = (len(name) <= 5 and _is_inside_word(text, start)) or _is_inside_word(text, end)
                if name.isascii() and is_in_a_word:
                    continue
                if not re.search(r"loop-([\w-]*-)?$", text[max(start - REACH, 0) : start]):  # a run record's id
                    yield _Label(text, end, name, kind)


def _is_inside_word(text: str, index: int) -> bool:
    pair = text[max(index - 1, 0) : index + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalpha() and not (pair[0].islower() and pair[1].isupper())


class _Label:
    """One place in a text where a label ends. Its `kind` is the table that its name is from."""

    def __init__(self, text: str, end: int, name: str, kind: tuple[str, ...]) -> None:
        self.text, self.end, self.name, self.kind = text, end, name, kind
        self.lead = text[max(end - LEAD, 0) : end]  # which ends with the label

    def any_values(self) -> Iterator[Span]:
        """Odd words near the label, and the word that is announced, however plain."""
        for found, passed, is_announced in self._words_after():
            word = found.value
            is_next = passed[-1] in _SAYING if passed else found.before.endswith(" ")
            if self.kind is HINTS and _is_part_of_code(word, is_announced or is_next):
                continue
            if is_announced and (word in MARKS or not _is_common(word)):
                is_phrase = self.kind is PHRASES or (word not in MARKS and _is_word_list(self.text, found.end))
                yield found.start, _phrase_end(self.text, found.end) if is_phrase else found.end
                return
            if _is_odd(word, quoted=found.before[-1:] in QUOTES and self.kind is not HINTS):
                yield found.start, found.end

    def odd_values(self) -> Iterator[Span]:
        """Words that look like secrets. The nearer to a surer label, the less odd they must look."""
        following = self.text[self.end : self.end + 2]
        is_in_a_name = re.match(r"[-/.+@]?[A-Za-z0-9}]", following)  # password-reset, ${PASSWORD}
        if is_in_a_name or self.name in _EVERYDAY:
            return
        is_sure = self.kind is not HINTS and self.name not in ("secret", "cookie:")
        is_sure |= self.lead.lower().endswith("_pass")
        for found, passed, is_announced in self._words_after():
            if found.value in MARKS:
                return
            is_next = passed in ([], ["value"])
            is_said = is_announced and (is_next or passed[-1] in _SAYING)
            is_a_count = found.value.isdigit() and len(found.value) < _SHORTEST_CODE
            if is_sure and (is_said or (is_next and has_digit(found.value) and not is_a_count)):
                is_secret = is_labelled_secret(found)
            elif self.name == "secret" and is_next and is_set_literally(found):
                is_secret = True
            elif is_next or passed == ["basic"] or passed[-1] in ("is", "was", "be"):
                is_secret = is_token(found) or self._is_a_keys_value(found)
            else:
                is_secret = is_token(found) and (is_sure or len(passed) <= _NEAR_A_HINT)
            if is_secret:
                yield found.start, found.end

    def value_before(self) -> Found | None:
        """The value in "use value as the password" and "value is my password"."""
        start = self.end - len(self.name)
        lead = self.text[max(start - REACH, 0) : start]
        for link in (" as the ", " as my ", " as ", " is the ", " is my ", " for the "):
            if self.kind is PASSWORDS and lead.endswith(link):
                word, end = lead.removesuffix(link).rpartition(" ")[2], start - len(link)
                if not _is_common(word) and (link != " for the " or _is_odd(word, quoted=False)):
                    return Found(self.text, end - len(word), end)
        return None

    def _words_after(self) -> Iterator[tuple[Found, list[str], bool]]:
        """Each nearby word, with those before it and whether "is" or ":" announces it."""
        text, previous_end = self.text, self.end
        passed: list[str] = []
        for start, end in islice(_words(text, self.end), NEAR):
            word, gap = text[start:end], text[previous_end:start]
            is_assigned = holds_any(gap, ASSIGNS) and (self.kind is not HINTS or passed in ([], ["value"]))
            is_a_new_sentence = gap[:2] in (". ", "? ") and word.lower() not in (*OFFERS, "it")
            if not is_assigned and (is_a_new_sentence or ("\n" in gap and passed)):
                return
            is_announced = is_assigned or (self.kind is PHRASES and "\n" in gap)
            if self.kind is not HINTS and not is_announced:
                is_last = text[end : end + 2] in ("", ".", ". ", ".\n", ", ") or text[end] in "\r\n"
                is_announced = self._leads_up_to(passed, is_last) or self._stands_out(word, passed, is_last)
            yield Found(text, start, end), passed, is_announced and word != "value"
            passed.append(word.lower())
            previous_end = end

    def _leads_up_to(self, passed: list[str], is_last: bool) -> bool:
        """True after "password is" or "set the password to", and not after "password form is"."""
        words = [word for word in passed if word not in FILLERS]
        if not words:
            return self.lead.endswith(VALUE_FOLLOWS)
        if words[-1] == "to":
            return holds_any(f"{self.lead} {words[0]}".lower(), ("set", "chang", "updat", "rotat"))
        if words[-1] in ("is", "was", "are", "be", "been"):
            return len(words) == 1 or words[0] in QUALIFIERS or words[-2] == "it"
        return words[-1] in LINKS or (words[-1] in OFFERS and is_last)

    def _stands_out(self, word: str, passed: list[str], is_last: bool) -> bool:
        """A Latin word after a label in another script, or a long word that ends a label's line."""
        if "\u036f" < self.lead[-1] < "\u1e00" or _is_unspaced(self.lead[-1]):
            return word.isascii()
        return is_last and len(word) >= LONG_WORD and len(passed) <= 1

    def _is_a_keys_value(self, found: Found) -> bool:
        """Right after a key's or a token's name, a value need not look random."""
        name, value = self.lead.lower(), found.value
        is_a_variable = value.isupper() and "_" in value
        is_a_type = shapes.is_term("".join(shapes.segments(value)[:2]))  # Uint8Array
        if is_a_variable or is_a_type or " " in value or value.startswith("--") or shapes.is_harmless(found):
            return False
        if name.endswith(_HOLDS_A_SECRET) or self.lead.endswith(("_KEY", "_TOKEN", "_SECRET")):
            return looks_like_password(value) or looks_like_token(value)
        return name.endswith(_MAY_HOLD_ONE) and looks_like_token(value)


def _words(text: str, start: int) -> Iterator[Span]:
    """The words from `start` on. Quoted text is one word, and a change of script ends one."""
    stop = min(start + REACH, len(text))
    while start < stop:
        close = text.find(QUOTES[text[start]], start + 1, stop) if _opens_quote(text, start) else -1
        if close > start + 1 and "\n" not in text[start:close]:
            yield start + 1, close - text.endswith("\\", start + 2, close)  # \"escaped\" quotes
            start = close
        elif word := re.match(_WORD, text[start:stop]):
            _, in_one_script = next(groupby(word[0], _is_unspaced))
            length = len("".join(in_one_script).rstrip(".?:'*\\]|"))
            yield start, start + length
            start += length - 1
        start += 1


def _opens_quote(text: str, index: int) -> bool:
    before = text[max(index - 2, 0) : index].rstrip("\\")[-1:]
    return text[index] in QUOTES and not (before.isascii() and before.isalnum())


def _is_unspaced(char: str) -> bool:
    return char >= "\u2e80"


def _is_common(word: str) -> bool:
    if word.lower() in _NO_VALUES or len(word) < 3 or _is_unspaced(word[0]) or word.startswith(("${", "--")):
        return True
    return word.isalpha() and word.islower() and word.endswith(WORD_ENDINGS)


def _is_part_of_code(word: str, may_be_the_value: bool) -> bool:
    """What stands near "key" or "token" in any program or command."""
    if re.fullmatch(r"\$[A-Z_]+|\.?[A-Za-z_]+(\.[A-Za-z_]+)+!?", word):
        may_be_a_passphrase = may_be_the_value and re.fullmatch(r"[a-z]{3,}(\.[a-z]{3,})+", word)
        return not (may_be_a_passphrase or shapes.is_random(word))
    if may_be_the_value:
        return False
    names = re.findall(r"[\w-]+", word)
    is_a_phrase = re.search(r"[\s/]", word) is not None
    if not (is_a_phrase or names == [word]):
        return False
    names = [name for name in names if not is_a_phrase or len(name) >= _SHORTEST_CODE]
    return all(shapes.is_compound_name(name) or (not has_digit(name) and shapes.is_worded(name)) for name in names)


def _is_odd(word: str, quoted: bool) -> bool:
    if len(word) < 4 or holds_any(word, MARKS) or shapes.is_file_name(word) or shapes.is_term(word):
        return False
    if has_digit(word):
        is_a_version = "." in word and word.replace(".", "").lstrip("v").isdigit()
        return not (is_a_version or shapes.is_known_form(word))
    is_camel_case = len(word) >= 10 and shapes.mixes_case(word[1:])
    return quoted or is_camel_case or shapes.has_inner_symbol(word) or shapes.is_word_chain(word)


def _phrase_end(text: str, start: int) -> int:
    """The end of the sentence, or of the paragraph for a list of words or codes."""
    rest = text[start : start + REACH].partition("\n\n")[0]
    if "1. " not in text[max(start - LEAD, 0) : start]:
        rest = rest.partition(". ")[0]
    return start if rest[:1] in QUOTES.values() else start + len(rest.rstrip(". \r\n"))


def _is_word_list(text: str, start: int) -> bool:
    """Whether two uncommon words follow, as in a password of several words."""
    words = text[start : start + REACH].partition("\n")[0].split(" ")[:3]
    return len(words) == 3 and not words[0] and all(word.isalnum() and not _is_common(word) for word in words[1:])
