"""Model-written sentences and snippets in which a secret stands at <S>, and kinds of made-up value to put there."""

from support.secret_cases import ALNUM, B64, DIG, HEX, LOW, UP, URLSAFE, Maker

TUNED = """\
docker login -u a -p <S>
redis-cli -a <S>
define('DB_PASSWORD', '<S>')
- name: DB_PASSWORD\\n  value: <S>
CREATE USER app IDENTIFIED BY '<S>';
a:<S>@tcp(db:3306)/shop
use <S> as the password
das Passwort ist <S>
Cookie: sessionid=<S>
os.getenv("API_KEY", "<S>")
| staging | admin | <S> |
| DB password | <S> |
machine ftp login bob password <S>
<add key="DbPassword" value="<S>" />
Server=db;User Id=sa;Pwd=<S>;Encrypt=true
requirepass <S>
sqlplus scott/<S>@orcl
htpasswd -b .htpasswd bob <S>
echo <S> | sudo -S true
smtp.login('bob', '<S>')
X-Api-Key: <S>
ENV API_TOKEN <S>
密码是<S>请重试
Пароль от базы: <S>
process.env.JWT_SECRET || '<S>'
try `<S>` instead
""".replace("\\n", "\0").splitlines()
TUNED = [form.replace("\0", "\n") for form in TUNED]


def values(seed):
    m = Maker(seed)
    return {
        "letters and digits, 12": m.of(ALNUM, 12),
        "letters and digits, 20": m.of(ALNUM, 20),
        "lower case and digits, 16": m.of(LOW + DIG, 16),
        "upper case and digits, 20": m.of(UP + DIG, 20),
        "base64, 40": m.of(B64, 40),
        "URL-safe, 32": m.of(URLSAFE, 32),
        "hexadecimal, 32": m.of(HEX, 32),
        "with signs, 16": m.of(ALNUM, 1) + m.of(ALNUM + "!#$%&*@^", 15),
        "words and a number": m.human(""),
        "words, a number and a sign": m.human(),
    }
