"""The words by which the blunt level knows that a secret is near. All are lower case."""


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
