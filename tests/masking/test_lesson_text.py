"""The fine level and the credentials level, which must leave ordinary text alone."""

import pytest

from oncetold.masking.levels import mask, mask_bluntly, mask_credentials
from support.secret_cases import ALNUM, Maker, leaks, negatives, pem, personal, positives, url

SEEDS = range(25)
ORDINARY = """\
Edit setup.py, main.rs, README.md, build.sh, main.tf, lib.so, notes.txt and Button.test.tsx.
Keys: web.packages.manager, api.auth.token, ops.deploy.prod, app.config.dev, ci.jobs.test, docs.style.info.
- Pattern-Key: api.auth.token
## [LRN-20260115-001] api.auth.token
- Keywords: password, token, secret, api key, oauth2, credentials
Call os.path.join, console.log, user.email, logger.info, threading.local() and java.io.File.
See LRN-20260115-001 and loop-record-fix-login-2026-01-15.
On 2026-01-15 at 09:30:00, or 15.01.2026, or 01/15/2026, bill $1,250,000.00 or 1 250 000 EUR, up +12.5%.
**Logged**: 2026-01-15T09:30:00+01:00
Use claude-sonnet-4-5-20250929, gpt-4o-mini or meta-llama/Llama-3.1-70B-Instruct.
Next.js, Node.js, socket.io, Socket.IO, ASP.NET and System.IO are fine.
Put it in .env.local, settings.local.json, CLAUDE.local.md or docker-compose.dev.yml.
Read https://docs.python.org/3/library/re.html and https://github.com/acme/widgets/pull/4821.
Use std::vector, Foo::bar, items[1::2], a::before and [::1]:8080.
The netmask is 255.255.255.0, e.g. on the U.S. network, i.e. not here.
The password is case-sensitive, and the password policy is 12-character minimum.
Never log the password. Reset the password to something else.
Change the password hashing to argon2id; the token is base64url-encoded.
The token for CI is GITHUB_TOKEN, and the secret is stored in 1Password.
Password: required. Token: optional.
connect(password=password, token=access_token, secret=settings.SECRET_KEY)
const token = await getToken(); password = request.form["password"]
Send Authorization: Bearer $TOKEN, or use Basic authentication.
Pass the --password flag, or better --password-stdin.
cache_key: user_profile_v2, sort_key=created_at, pattern_key: web.packages.manager
Use postgres://user:password@localhost:5432/app or postgres://app:${DB_PASSWORD}@localhost/app.
Keys start with sk-ant- or ghp_, and files with -----BEGIN RSA PRIVATE KEY----- are keys.
Set npm_config_registry_override and call hf_hub_download_with_retries.
The route is /home/index.html, the API is /users/42, and the code is in src/home/Page.tsx.
Look in /home/$USER, /Users/Shared, ~/projects and C:\\Users\\%USERNAME%.
Invoice INV-2026-000123, order 1234567890, ISBN 978-3-16-148410-0, sizes 100 200 1000.
Pin actions/checkout@v4, pnpm@latest and lodash@4.17.21.
Upload to s3://reports/2026 and open file:///tmp/report.html.
The secret to Q3-2026 is follow-up; token budget is 200000.
Run pwd: /srv/app2 is wrong. Use the login/signup2 page.
Rename the file password-reset.tsx and the secret prod-db-credentials-v2.
The token is self-signed-and-short-lived, so the password reset-by-email-link flow stays.
""".splitlines()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_sample_secret_goes_at_every_level(seed):
    for level in (mask_credentials, mask, mask_bluntly):
        assert [kind for kind, text, secret in positives(seed) if leaks(secret, level(text))] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_look_alikes_stay(seed):
    assert [kind for kind, text in negatives(seed) if mask(text) != text] == []


def test_personal_details_stay_only_at_the_credentials_level():
    for _, text, detail in personal():
        assert not leaks(detail, mask(text))
        assert mask_credentials(text) == text


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to a.b+c@mail.example.test.", "Write to [CONTACT]."),
        ("请发给ops@example.test谢谢", "请发给[CONTACT]谢谢"),
        ("(202) 555-0143, 202.555.0143 or +44 20 7946 0958", "[CONTACT], [CONTACT] or [CONTACT]"),
        ("phone: 2025550143", "phone: [CONTACT]"),
        ("020 7946 0958", "[CONTACT]"),
        ("It is 192.0.2.7:22, in 198.51.100.0/24.", "It is [SERVER_IP]:22, in [SERVER_IP]/24."),
        ("range 192.0.2.1-192.0.2.9", "range [SERVER_IP]-[SERVER_IP]"),
        ("http://[2001:db8::7]:80 and 2001:db8:0:1:2:3:4:5", "http://[[SERVER_IP]]:80 and [SERVER_IP]"),
        ("addr:2001:db8::7", "addr:[SERVER_IP]"),
        ("Use db.internal, nas.local or shop.globex.com.", "Use [HOST], [HOST] or [HOST]."),
        ("It moved to api.example.test", "It moved to [HOST]"),
        ("open http://buildbox:8080/job", "open http://[HOST]:8080/job"),
        ("ssh deploy@buildbox", "ssh deploy@[HOST]"),
        ("ssh deploy@db.example.test", "ssh deploy@[HOST]"),
        ("git@git.example.test:a/b.git", "git@[HOST]:a/b.git"),
        ("https://github.com.example.test/a", "https://[HOST]/a"),
        ("the host is orders.prod", "the host is [HOST]"),
        ("/home/otter/app and /Users/otter.", "/home/[USER]/app and /Users/[USER]."),
        (r"C:\Users\Sea Otter\app or C:\\Users\\海獭\\app", r"C:\Users\[USER]\app or C:\\Users\\[USER]\\app"),
        ("file:///home/otter/a and /mnt/c/Users/otter/a", "file:///home/[USER]/a and /mnt/c/Users/[USER]/a"),
    ],
)
def test_each_detail_gets_its_placeholder(text, expected):
    assert mask(text) == expected


@pytest.mark.parametrize(
    "form",
    [
        "DB_PASSWORD=<S>",
        "password: '<S>'",
        '{\\"password\\": \\"<S>\\"}',
        "**Password:** <S>",
        "The password is `<S>`.",
        "<password><S></password>",
        "sshpass -p <S> ssh",
        url("postgres", "app", "localhost/shop"),
    ],
)
@pytest.mark.parametrize("secret", ["otter42maple", "Ot@ter$Map1e", "M4ple;otter,9"])
def test_only_the_value_goes(form, secret):
    assert mask_credentials(form.replace("<S>", secret)) == form.replace("<S>", "[CREDENTIAL]")


def test_a_token_as_the_user_of_a_url_goes():
    token = Maker(1).of("0123456789abcdef", 40)
    assert mask_credentials(f"https://{token}@github.com/a/b") == "https://[CREDENTIAL]@github.com/a/b"


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_key_block_keeps_its_lines(cut_off):
    form = pem("EC").partition("\n-----END")[0] if cut_off else pem("EC")
    body = Maker(1).pem_body() + "\n" + Maker(2).of(ALNUM, 10) + "=="
    expected = form.replace("<S>", "\n".join(["[CREDENTIAL]"] * 5))
    assert mask(form.replace("<S>", body) + "\nthanks for that") == expected + "\nthanks for that"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Acme", "ACME's acme_prod, not acmeist", "[CLIENT]'s [CLIENT]_prod, not acmeist"),
        ("Blue Heron", "blue  heron and Blue\nHeron", "[CLIENT] and [CLIENT]\n[CLIENT]"),
        ("Café Straße", "CAFE\u0301 STRASSE!", "[CLIENT]!"),
        ("Ромашка", "для РОМАШКА", "для [CLIENT]"),
        ("蓝鹭", "这是蓝鹭的项目", "这是[CLIENT]的项目"),
        ("Acme", "これはＡｃｍｅの件", "これは[CLIENT]の件"),
        ("왜가리", "왜가리는 고객", "[CLIENT]는 고객"),
        ("A+ (Labs)", "ask a+ (labs) now", "ask [CLIENT] now"),
        ("client", "the client is [CLIENT]", "the [CLIENT] is [CLIENT]"),
        (" ", "a blank name", "a blank name"),
    ],
)
def test_names_on_the_deny_list_go(name, text, expected):
    assert mask(text, [name]) == expected


def test_overlapping_names_become_one_placeholder():
    assert mask("at Blue Heron Labs now", ["Blue", "Blue Heron", "Heron Labs"]) == "at [CLIENT] now"
