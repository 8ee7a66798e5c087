"""Tells a host name from a file name, a dotted key or code, and a private host from a well-known one."""

from __future__ import annotations

from oncetold.masking.rules import Found
from oncetold.masking.shapes import has_digit, is_file_name

# These and all their subdomains. A domain that hands subdomains to its customers belongs in PUBLIC_HOSTS instead.
PUBLIC_DOMAINS = (
    "amazon.com anthropic.com apple.com astral.sh bbc.co.uk claude.ai claude.com cloudflare.com crates.io "
    "djangoproject.com docker.com docker.io europa.eu facebook.com figma.com github.com github.io "
    "githubusercontent.com gitlab.com go.dev google.com googleapis.com gov.uk jsdelivr.net k8s.io kubernetes.io "
    "linkedin.com microsoft.com mongodb.com mysql.com npmjs.com openai.com paypal.com readthedocs.io reddit.com "
    "stackexchange.com stripe.com terraform.io twitter.com ubuntu.com vercel.com x.com yarnpkg.com youtube.com "
    "discord.com example.com example.net example.org localhost"
)
PUBLIC_HOSTS = "api.slack.com hooks.slack.com api.telegram.org host.docker.internal s3.amazonaws.com"
# The labels of a name that is published, and those of a company's own machines.
_PUBLISHED = "www docs doc documentation developer developers learn help support blog pkg go guides reference fonts"
_IN_HOUSE = (
    "admin api app auth bastion build ci confluence corp db dev git gitlab grafana int internal intra intranet jenkins "
    "jira mail portal preprod private prod qa redis registry sso stage staging svc test uat vault vpn wiki"
)
_PRIVATE_ENDINGS = "corp example home internal intra intranet invalid lan local localdomain private prod staging test"
_MANUAL_PATHS = ("/doc", "/guide", "/tutorial", "/reference", "/latest", "/stable", "/en/", "/manual", "/advanced")
# Last labels that mark a host wherever they stand, and those that are also words or file types.
SURE_ENDINGS = (
    "ai au biz br ch cn co com corp cz de dk edu eu fi fr gov internal intra intranet io jp kr lan local localdomain "
    "mil mx net nl nz org ru se tw ua uk xyz za"
)
DOUBTFUL_ENDINGS = (
    "app at be ca cloud dev es example home in info invalid it me no online pl private prod pt site staging store "
    "tech test tv us"
)
HOST_LABELS = (
    *("corp", "example", "internal", "intranet", "svc", "www"),
    *("herokuapp", "vercel", "netlify", "fly", "ngrok"),
)
HOST_LEADS = ("ssh", "ping", "curl", "host", "hostname", "server", "domain", "-h", "--host", "dig", "telnet", "visit")
CODE_STEMS = (
    "args cfg claude com compose config ctx docker-compose env java javax kotlin messages obj options org os props "
    "readme scala scipy self settings skimage std sys system tf this threading torchvision values vb ado window"
)
NETWORK_SCHEMES = ("http", "ws", "ftp", "sftp", "ssh", "postgres", "mysql", "mongo", "redis", "amqp", "ldap", "smb")
REMOTE_COMMANDS = ("ssh", "scp", "sftp", "rsync", "mosh", "ssh-copy-id")


def is_private_host(found: Found) -> bool:
    name = found.value.lower()
    if name.replace(".", "").isdigit() or ("." not in name and found.text[found.start - 1] not in "/@"):
        return False
    return (_is_addressed(found) or _is_bare_host(found)) and not _is_public(found)


def _is_public(found: Found) -> bool:
    name = found.value.lower()
    if name in PUBLIC_HOSTS.split() or any(f".{name}".endswith(f".{domain}") for domain in PUBLIC_DOMAINS.split()):
        return True
    *labels, ending = name.split(".")
    if not labels or ending in _PRIVATE_ENDINGS.split() or _is_logged_in_to(found):
        return False
    subdomains = labels[:-1]
    words = "-".join(subdomains).split("-")
    if any(word in _IN_HOUSE.split() or has_digit(word) for word in words):
        return False
    is_a_site = not subdomains or (len(subdomains) == 1 and subdomains[0] in _PUBLISHED.split())
    return is_a_site or ending in ("org", "gov") or found.after.startswith(_MANUAL_PATHS)


def _is_logged_in_to(found: Found) -> bool:
    has_port = found.after[:1] == ":" and found.after[1:3].isdigit()
    is_a_service = found.before.endswith("://") and not found.before.endswith(("http://", "https://"))
    return has_port or is_a_service or found.before.endswith("@") or found.follows(REMOTE_COMMANDS, within=3)


def _is_addressed(found: Found) -> bool:
    """Whether it stands where only a host can: in a URL, or in the user@host of a remote command or a prompt."""
    if not found.before.endswith(("://", "@")) or found.after.startswith("@"):
        return False
    lead = found.before.split()[-1]
    scheme, is_url, user = lead.rpartition("://")
    if not is_url:
        is_remote = found.follows(REMOTE_COMMANDS, within=6) or found.after.startswith((":~", ":/"))
        return len(lead) > 1 and (is_remote or (lead.endswith("git@") and found.after.startswith(":")))
    if "/" in user or (not user and "@" in found.after.replace(" ", "/").partition("/")[0]):
        return False
    if "." in found.value:
        return not (scheme.endswith("file") or is_file_name(found.value))
    return found.value not in ("host", "hostname") and any(map(scheme[-20:].lower().__contains__, NETWORK_SCHEMES))


def _is_bare_host(found: Found) -> bool:
    *labels, ending = found.value.lower().split(".")
    if not labels or not all(labels) or found.after.startswith(("(", "[", "@")) or labels[0] in CODE_STEMS.split():
        return False
    if not found.value.endswith(ending) and not (found.value.isupper() and ending in ("com", "local", "corp")):
        return False
    if ending in SURE_ENDINGS.split():
        return True
    return ending in DOUBTFUL_ENDINGS.split() and _is_used_as_host(found, labels)


def _is_used_as_host(found: Found, labels: list[str]) -> bool:
    has_port = found.after[:1] == ":" and found.after[1:3].isdigit()
    is_numbered = len(labels) > 1 and has_digit(labels[0][-1]) and len(labels[0]) > 2
    return has_port or is_numbered or found.follows(HOST_LEADS, within=2) or any(map(HOST_LABELS.__contains__, labels))
