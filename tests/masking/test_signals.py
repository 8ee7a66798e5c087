"""The blunt level, on forms that no fine rule was written for."""

import pytest

from oncetold.masking.levels import mask_bluntly
from support.secret_cases import ALNUM, B64, DIG, HEX, LOW, UP, Maker, leaks, pem, url

PLAIN_WORD_FORMS = """\
no, the password is <S>
the password for the old wiki should be <S>, try again
I changed the password to <S>
use <S> as the password
pw: <S>
machine ftp login bob password <S>
<password><S></password>
<add key="DbPassword" value="<S>" />
Server=db;User Id=sa;Pwd=<S>;Encrypt=true
CREATE USER app IDENTIFIED BY '<S>';
requirepass <S>
tool --password <S> --verbose
redis-cli -a <S> ping
docker login -u ci -p <S>
Cookie: theme=dark; session=<S>
X-Api-Key: <S>
log in with admin / <S>
creds are admin:<S>
sqlplus scott/<S>@orcl
htpasswd -b .htpasswd bob <S>
echo <S> | sudo -S true
ConvertTo-SecureString '<S>' -AsPlainText
smtp.login('bob', '<S>')
my password's <S>
wrong password. Try <S>
비번 <S> 로 해봐
<wsse:Password Type="Text"><S></wsse:Password>
enable secret 0 <S>
type <S> when it asks for a password
암호를 <S>로 바꿨어
jdbc:mysql://db/x?user=a&password=<S>
seed: <S> otter
das Passwort für den Server ist <S>
le mot de passe est <S>
la contraseña es <S>
a senha é <S>
hasło to <S>
Пароль от базы: <S>
不对，密码是<S>请重试
パスワードは<S>です
비밀번호는 <S>입니다
""".splitlines()


def other_forms(m):
    return [
        ("try <S> instead", "acme_" + m.of(LOW + DIG, 24)),
        ("try <S> instead", m.of(LOW + UP, 24)),
        ("try <S> instead", m.of(B64, 43) + "="),
        ("try <S> instead", m.of(HEX, 32)),
        ("try <S> instead", f"{m.word()}&{m.word()}!"),
        ("请用<S>登录", m.human()),
        ("the PIN is <S>", m.of(DIG, 4)),
        ("验证码是<S>", m.of(DIG, 6)),
        ("card <S> was declined", " ".join(m.of(DIG, 4) for _ in range(4))),
        ("my recovery phrase is <S>", m.phrase(" ") + " " + m.phrase(" ")),
        ("the wifi password is <S>", m.phrase(" ")),
        ("backup codes: <S>", " ".join(m.of(LOW + DIG, 4) + "-" + m.of(LOW, 4) for _ in range(4))),
        ("authenticator seed <S>", " ".join(m.of(LOW + "234567", 4) for _ in range(8))),
        ("wallet mnemonic:\n<S>", m.phrase(" ") + "\n" + m.phrase(" ")),
        ("- name: DB_PASSWORD\n  value: <S>", m.word()),
        ("try <S>", m.word().title() + "." + m.of(DIG, 4)),
        ("the code they sent is <S>", m.of(DIG, 6)),
        ("ssn <S>", "000-" + m.of(DIG, 2) + "-" + m.of(DIG, 4)),
        ("usa la contraseña <S>", m.word() + m.word()),
        ("recovery phrase\n<S>", m.phrase(" ")),
        ("пароль <S>", "выдра" + m.of(DIG, 4)),
        ("password:\n<S>", m.word() + m.word()),
        ("<S>\n" + pem("RSA").rpartition("\n")[2], m.pem_body()),
        (url("amqp", "app", "localhost"), m.word() + "/" + m.of(ALNUM, 6)),
    ]


@pytest.mark.parametrize("form", PLAIN_WORD_FORMS)
def test_a_labelled_password_goes_even_when_it_is_a_plain_word(form):
    assert "walnut" not in mask_bluntly(form.replace("<S>", "walnut"))


def test_so_does_one_on_a_later_line_of_its_command():
    assert "walnut" not in mask_bluntly("curl -X POST \\\n  -u bob:walnut \\\n  localhost")


@pytest.mark.parametrize("seed", range(10))
def test_other_forms_go(seed):
    masked = [(secret, mask_bluntly(form.replace("<S>", secret))) for form, secret in other_forms(Maker(seed))]
    assert [text for secret, text in masked if leaks(secret, text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "no, I meant pnpm",
        "the password is required, and the password form is ugly",
        "never commit the secret to git or send a password to Slack",
        "the token is expired, so make the tests pass and pin the version to 3.11.7",
        "make sure that this does work when they push",
        "loop-record-password-reset-2026-01-15",
        "fix the password validation, then the password reset page",
        "the primary key is customer_id",
        "see LRN-20260115-001 and loop-record-fix-login-2026-01-15 from 2026-01-15T09:30:00Z",
        "use claude-sonnet-4-5 with argon2id, PostgreSQL and getElementsByTagName",
        "Geschwindigkeitsbegrenzung, najprawdopodobniej, internationalization",
        "不对，密码不要写在日志里",
        "that's **wrong**, don't do it!!!!!!!!",
    ],
)
def test_ordinary_words_and_ids_stay(text):
    assert mask_bluntly(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "use bg-amber-900 and hover:text-slate-500/20, not space-y-6",
        "prisma/migrations/20260115093000_add_users/migration.sql",
        "revert 0042_backfill_orders, 3f2a9c1d4e5b_add_user_roles, V12__create_cart and 1771000000000-AddUserRoles",
        "git checkout -b feat/phase-14-user-sharing && git diff main~4",
        "git revert 3f2a9c1d && git log --oneline 9b1e4c7a20d35f68e1a4b7c90d2e5f8a1b3c6d9e~5..7a3078f38^",
        "pnpm add better-sqlite3 @vitest/coverage-v8 in src/lib/web3auth/hooks",
        "authService.getLinkedMethods(userId) with key={item.id} and token: $API_TOKEN",
        'ssh -i deploy-key $HOST "cd /opt/shop && docker compose ps"',
        "grid-cols-12 md:col-span-6 opacity-60 underline-offset-2 from-brand-500 var(--color-accent-10)",
        "git push origin otter/eng-221-better-tracking hotfix-1234, on macos-14 in eu-central-1",
        "const sha256Hash = base64Encode(new Float32Array(utf8Bytes), S3Client, oauth2Client, HTTP_STATUS_404)",
        "a 5-minute timeout, as FR-20260115-003, FR-20260115-K7M2, ERR-20260115-ZQXW and LRN-20260115-9B2C say",
    ],
)
def test_names_made_of_words_and_numbers_stay(text):
    assert mask_bluntly(text) == text


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        *[("try <S>", "summer-2024"), ("try <S>", "Otter-Maple-42"), ("try <S>", "XKQZP-MARTE-7HW2Q-JJKQV")],
        *[("the key is <S>", "maple-otter-42"), ("wifi <S>", "maple-otter-42"), ("pass <S>", "MapleOtterRiver")],
        ("git log && git config hub.id <S>", "9b1e4c7a20d35f68e1a4b7c90d2e5f8a1b3c6d9e"),
        ("wifi: <S>", "maple.otter.river"),
        ("the password for staging, as before: <S>", "maple-otter-42"),
    ],
)
def test_a_secret_that_is_joined_like_a_name_still_goes(form, secret):
    assert not leaks(secret, mask_bluntly(form.replace("<S>", secret)))


@pytest.mark.parametrize("form", ["no, use <S>", "try `<S>` instead", "it's bob/<S>", "bob:<S>", 'connect("<S>")'])
@pytest.mark.parametrize(
    "secret",
    [
        *("maple-otter-42", "maple_otter_7", "42-maple-otter", "maple42-otter", "MAPLE-OTTER-42", "blue-heron99"),
        *("i-love-otters-99", "winter-2025", "Natasha1", "S3cretWord"),
    ],
)
def test_a_password_of_words_and_a_number_goes_with_no_label(form, secret):
    assert mask_bluntly(form.replace("<S>", secret)) == form.replace("<S>", "[CREDENTIAL]")
