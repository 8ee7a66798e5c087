"""Model-written sentences and snippets in which a secret stands at <S>, and kinds of made-up value to put there."""

from support.secret_cases import ALNUM, B64, DIG, HEX, LOW, UP, URLSAFE, Maker

TUNED = """\
docker login -u a -p <S>
redis-cli -a <S>
define('DB_PASSWORD', '<S>')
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
""".splitlines()
TUNED.append("- name: DB_PASSWORD\n  value: <S>")

# Do not tune the masker on these: the benchmark reports them as unseen.
UNSEEN = """\
kubectl create secret generic db --from-literal=pw=<S>
az login --service-principal -u app -p <S> --tenant t
openssl pkcs12 -export -passout pass:<S>
ALTER ROLE app WITH ENCRYPTED PASSWORD '<S>';
new NetworkCredential("svc", "<S>")
ldapsearch -D cn=admin -w <S> -b dc=corp
vault login <S>
gh secret set NPM --body "<S>"
spring.datasource.password=<S>
:password => "<S>",
wpa_passphrase office <S>
7z a -p<S> backup.7z
net user deploy <S> /add
set :deploy_key, "<S>"
rabbitmqctl add_user app <S>
AUTH default <S>
https://api.vendor.test/v1/items?appid=<S>&units=metric
headers={"X-Shop-Access": "<S>"}
Stripe.apiKey = '<S>';
hasło do bazy to <S>, nie zmieniaj
la clé est <S>.
鍵は<S>です
staging,deploy,<S>,2026
<property name="jdbc.pass"><S></property>
Sign in to the sandbox with qa and <S>.
we rotated it, the new one's <S>
terraform apply -var db_pw=<S>
ansible_become_pass: <S>
mongosh -u root -p <S> --host db
gpg --batch --pinentry-mode loopback --passphrase-fd 0 <<< <S>
""".splitlines()
UNSEEN_LOOK_ALIKES = """\
Run `pytest -k test_oauth2_refresh -p no:cacheprovider` before you push.
Use `Int32Array`, not `Uint8ClampedArray`, in `decodeH264Frame`.
The login regression began at a41c9e07b2 and was mended in PR #2291.
Install torch==2.3.1+cu121 from https://download.pytorch.org/whl/cu121.
Set `max_old_space_size=8192` and target `net8.0-windows10.0.19041`.
Tokens expire after 3600s; the key is `user:1234:profile`.
Name branches like `fix/ABC-1042-null-deref`.
The secret lives in `arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db`.
Use `eclipse-temurin:21.0.3_9-jre-alpine` and `mcr.microsoft.com/dotnet/sdk:8.0`.
Reject messages that match `^(feat|fix)(\\(.+\\))?!?: .{1,72}$`.
Passwords are hashed by `BCryptPasswordEncoder(12)` in `SecurityConfig.kt`.
See https://tanstack.com/query/v5 and https://ui.shadcn.com/docs/cli.
Import `google.golang.org/grpc` and `go.opentelemetry.io/otel`.
Alembic head is `3b7e9d21c4af`; do not edit `V20260115__add_index.sql`.
Dates are `DD.MM.YYYY`, the locale is `zh_Hant_TW`, and the collation is `utf8mb4_0900_ai_ci`.
Call `CreateFileW`, `vkCmdDrawIndexed` and `_mm256_loadu_si256`.
The Slack channel is C04AB1CD2EF, and the board is https://linear.app/acme/team/ENG.
Set the password minimum to 12 and the session timeout to 30m.
Use the `gpt-4.1-2025-04-14` model with `text-embedding-3-small`.
The test card is 4242 4242 4242 4242 and the Ryzen9 7950X3D is the build box.
Pin `actions/setup-node@1e60f620b9541d16bece96c5465dc8ee9832be0b`.
Tailwind: `w-[calc(100%-2rem)] md:grid-cols-12 bg-[#0F172A]/80`.
Ignore `RUF012`, `PLR0913`, `CS8618` and `SC2086`.
Use `psql -h localhost -p 5433 -U app` and `docker run -p 8080:80 nginx`.
Der Schlüssel heißt `kundenNr2` und das Passwort steht im Tresor.
""".splitlines()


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
