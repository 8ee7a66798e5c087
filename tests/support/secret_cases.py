"""Made-up secrets and innocent look-alikes for testing a redactor.

Every value is assembled at run time from a seeded RNG; none was ever a real
credential. `positives()` gives (kind, sentence, secret); a redactor passes a case
when `leaks(secret, output)` is false. `negatives()` gives (kind, sentence); the
sentence should come back unchanged.
"""

import base64
import json
import random
import string

LOW, UP, DIG = string.ascii_lowercase, string.ascii_uppercase, string.digits
ALNUM, HEX = LOW + UP + DIG, DIG + "abcdef"
URLSAFE, B64 = ALNUM + "-_", ALNUM + "+/"
WORDS = [
    "maple",
    "otter",
    "violet",
    "harbor",
    "pebble",
    "lantern",
    "cobalt",
    "meadow",
    "walnut",
    "ember",
    "tundra",
    "falcon",
]


class Maker:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def of(self, alphabet, n):
        return "".join(self.rng.choice(alphabet) for _ in range(n))

    def word(self):
        return self.rng.choice(WORDS)

    def human(self, tail="!"):
        return self.word().title() + self.word() + self.of(DIG, 2) + tail

    def phrase(self, sep):
        return sep.join(self.rng.sample(WORDS, 4))

    def uuid(self):
        return "-".join(self.of(HEX, n) for n in (8, 4, 4, 4, 12))

    def jwt(self):
        def part(obj):
            return base64.urlsafe_b64encode(json.dumps(obj).encode()).decode().rstrip("=")

        return ".".join([part({"alg": "HS256", "typ": "JWT"}), part({"sub": self.of(DIG, 9)}), self.of(URLSAFE, 43)])

    def pem_body(self):
        return "\n".join(self.of(B64, 64) for _ in range(4))


def pem(label):
    edge = "-" * 5
    name = " ".join([label, "PRIV" + "ATE", "KEY"]).strip()
    return f"{edge}BEGIN {name}{edge}\n<S>\n{edge}END {name}{edge}"


def url(scheme, user, rest):
    return scheme + "://" + user + ":<S>" + "@" + rest


def fill(rows):
    return [(kind, text.replace("<S>", secret), secret) for kind, text, secret in rows]


def positives(seed=1):
    """40 cases: 20 vendor-shaped, 12 in config or command syntax, 8 in prose."""
    m = Maker(seed)
    j = "".join
    return fill(
        [
            ("vendor/aws-id", "no, use <S> for the staging bucket", j(["AK", "IA", m.of(UP + "234567", 16)])),
            ("vendor/github-classic", "actually push with <S> instead", j(["gh", "p_", m.of(ALNUM, 36)])),
            ("vendor/github-fine", "here you go: <S>", j(["github", "_pat_", m.of(ALNUM, 22), "_", m.of(ALNUM, 59)])),
            ("vendor/gitlab", "clone it with <S> next time", j(["gl", "pat-", m.of(ALNUM, 20)])),
            ("vendor/anthropic", "wrong one, it should be <S>", j(["sk-", "ant-", "api03-", m.of(URLSAFE, 93), "AA"])),
            (
                "vendor/openai",
                "try again with <S> please",
                j(["sk-", "proj-", m.of(URLSAFE, 74), "T3Blb", "kFJ", m.of(URLSAFE, 74)]),
            ),
            (
                "vendor/slack-bot",
                "the bot runs as <S>",
                j(["xo", "xb-", m.of(DIG, 12), "-", m.of(DIG, 13), "-", m.of(ALNUM, 24)]),
            ),
            (
                "vendor/slack-hook",
                "post to https://hooks." + "slack.com/services/<S> when done",
                j(["T", m.of(UP + DIG, 8), "/B", m.of(UP + DIG, 10), "/", m.of(ALNUM, 24)]),
            ),
            ("vendor/stripe", "never charge with <S> in tests", j(["sk", "_live_", m.of(ALNUM, 24)])),
            ("vendor/google", "maps needs <S> in the query", j(["AI", "za", m.of(URLSAFE, 34), "x"])),
            ("vendor/sendgrid", "mail goes out through <S>", j(["S", "G.", m.of(ALNUM, 22), ".", m.of(ALNUM, 43)])),
            ("vendor/npm", "publish using <S> from now on", j(["np", "m_", m.of(ALNUM, 36)])),
            ("vendor/pypi", "upload with <S>", j(["py", "pi-", "AgEIcHlw", "aS5vcmc", m.of(URLSAFE, 80)])),
            ("vendor/huggingface", "log in with <S> first", j(["h", "f_", m.of(LOW + UP, 34)])),
            ("vendor/twilio", "sms uses <S> now", j(["S", "K", m.of(HEX, 32)])),
            ("vendor/telegram", "the telegram bot is <S> ok", j([m.of("123456789", 10), ":A", "A", m.of(ALNUM, 33)])),
            ("vendor/digitalocean", "droplets are made with <S>", j(["do", "p_v1_", m.of(HEX, 64)])),
            ("vendor/jwt", "this one expired: <S>", m.jwt()),
            ("vendor/pem-rsa", "use this one\n" + pem("RSA"), m.pem_body()),
            ("vendor/pem-openssh", "deploy with\n" + pem("OPENSSH") + "\nthanks", m.pem_body()),
            (
                "syntax/url-postgres",
                "connect to " + url("postgres", "app", "db.example.test:5432/shop"),
                m.of(ALNUM, 14),
            ),
            ("syntax/url-https", "git clone " + url("https", "bot", "git.example.test/a/b.git"), m.human("")),
            ("syntax/url-redis", "cache is " + url("redis", "", "cache.example.test:6379/0"), m.of(ALNUM, 20)),
            ("syntax/url-query", "call https://api.example.test/v1/items?access_token=<S>&page=2", m.of(ALNUM, 32)),
            ("syntax/env-aws", "export AWS_SECRET_ACCESS_KEY=<S>", m.of(B64, 40)),
            ("syntax/env-password", "my .env has DB_PASSWORD=<S> in it", m.human()),
            ("syntax/json", 'config is {"client_secret": "<S>"}', m.of(URLSAFE, 32)),
            ("syntax/yaml", "database:\n  password: <S>\n  pool: 5", m.human("#")),
            ("syntax/bearer", "curl -H 'Authorization: Bearer <S>' https://api.example.test", m.of(ALNUM, 40)),
            ("syntax/curl-user", "run curl -u admin:<S> https://ci.example.test/job", m.human("")),
            ("syntax/mysql-flag", "it is mysql -u root -p<S> shop", m.human("")),
            ("syntax/long-flag", "docker login --username ci --password <S>", m.of(ALNUM, 16)),
            ("prose/password-is", "no, the password is <S>", m.human()),
            ("prose/password-for", "the password for the staging db is <S> by the way", m.human("$")),
            ("prose/api-key-is", "my api key is <S>, use that", m.of(HEX, 32)),
            ("prose/token-uuid", "use token <S> for heroku", m.uuid()),
            ("prose/changed-to", "I changed the admin password to <S> yesterday", m.human("")),
            ("prose/passphrase", "the passphrase is <S>", m.phrase("-")),
            ("prose/login-pair", "log in as admin / <S> and retry", m.human()),
            ("prose/bare-random", "that one is stale, try <S>", m.of(ALNUM, 40)),
        ]
    )


def negatives(seed=1):
    m = Maker(seed + 1000)
    return [
        ("git-sha", f"revert commit {m.of(HEX, 40)} please"),
        ("git-short", f"cherry-pick {m.of(HEX, 7)} onto main"),
        ("git-quoted", f'pin the action to "{m.of(HEX, 40)}"'),
        ("uuid", f"request {m.uuid()} timed out"),
        ("uuid-json", f'the row is {{"id": "{m.uuid()}"}}'),
        ("digest", f"use image app@sha256:{m.of(HEX, 64)}"),
        ("md5", f"the md5 should be {m.of(HEX, 32)}"),
        ("integrity", f'lockfile says "integrity": "sha512-{m.of(B64, 86)}=="'),
        ("semver", "upgrade to 3.11.7, not 3.12.0-rc.1"),
        ("four-part-version", "chrome version 120.0.6099.109 broke it"),
        ("ip-like-version", "we ship version 1.2.3.4 next week"),
        ("setup-py", "edit setup.py and README.md, then run build.sh"),
        ("loopback", "the dev server is on 127.0.0.1:8000"),
        ("any-address", "bind to 0.0.0.0 inside docker"),
        ("localhost-url", "open http://localhost:3000/login"),
        ("git-remote", "the remote is git@github.com:acme/widgets.git"),
        ("npm-scope", "install @types/node@20.11.5 and react@18.2.0"),
        ("retina-file", "replace logo@2x.png with the svg"),
        ("decorator", "add @pytest.mark.parametrize to that test"),
        ("timestamp", "it failed at 2026-03-14T09:26:53Z"),
        ("epoch", "mtime was 1767225600 on that file"),
        ("long-path", "look in src/components/UserProfileSettings/AvatarUploader2.test.tsx"),
        ("camel-case", "rename AbstractSingletonProxyFactoryBeanV2Impl to something shorter"),
        ("snake-case", "test_refresh_token_rotation_after_expiry is flaky"),
        ("password-prose", "the password is required on that form"),
        ("password-hashed", "make sure the password is hashed with argon2id"),
        ("token-prose", "the token is expired so refresh it"),
        ("token-count", "set max_tokens=4096 for the summary"),
        ("tokenizer", "tokenizer: bert-base-uncased"),
        ("env-reference", "use API_KEY=$OPENAI_API_KEY in the script"),
        ("env-template", "token: ${{ secrets.GITHUB_TOKEN }}"),
        ("env-lookup", 'write password = os.environ["DB_PASSWORD"] instead'),
        ("placeholder", "put API_KEY=<your-key-here> in the docs"),
        ("type-hint", "the signature is login(user: str, password: SecretStr)"),
        ("primary-key", "the primary key is customer_id"),
        ("secret-name", "kubectl get secret postgres-credentials -n staging"),
        ("mkdir-p", "run mkdir -p build/output and ssh -p2222 box"),
        ("sk-word", "use sk-learn-compatible-estimator-wrapper for that"),
        ("auth-module", "auth middleware/session_handler.py needs a test"),
        ("branch", "switch to feature/PROJ-4821-add-OAuth2-login"),
    ]


def personal(seed=1):
    """Reserved example values only (documentation IP range, 555-01xx, .test)."""
    m = Maker(seed + 2000)
    return fill(
        [
            ("pii/email", "ask <S> about it", f"{m.word()}.{m.word()}@mail.example.test"),
            ("pii/ip", "the box is <S>", "203.0.113." + str(m.rng.randint(10, 250))),
            ("pii/phone", "call <S> if it breaks", "+1 202-555-01" + m.of(DIG, 2)),
        ]
    )


def leaks(secret, output, run=8):
    """True when any `run` characters in a row of the secret survive."""
    for line in secret.split("\n"):
        n = min(run, len(line))
        if any(line[i : i + n] in output for i in range(len(line) - n + 1)):
            return True
    return False
