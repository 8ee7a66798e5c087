"""Tells a host name from a file name, a dotted key or code, and a private host from a well-known one."""

from __future__ import annotations

from oncetold.masking.rules import Found
from oncetold.masking.shapes import has_digit, is_file_name

# These and all their subdomains. A domain that hands subdomains to its customers belongs in PUBLIC_HOSTS instead.
PUBLIC_DOMAINS = (
    "amazon.com angular.io anthropic.com apache.org apple.com archive.org arxiv.org asp.net bitbucket.org claude.ai "
    "claude.com cloudflare.com crates.io debian.org discord.com djangoproject.com docker.com docker.io facebook.com "
    "figma.com ghcr.io git-scm.com github.com githubusercontent.com gitlab.com gmail.com gnu.org go.dev golang.org "
    "google.com googleapis.com huggingface.co ietf.org instagram.com jsdelivr.net json-schema.org k8s.io kernel.org "
    "kubernetes.io linkedin.com maven.org microsoft.com mozilla.org nextjs.org nodejs.org npmjs.com npmjs.org "
    "nuget.org openai.com paypal.com pnpm.io postgresql.org pypi.org pytest.org python.org quay.io react.dev "
    "readthedocs.io reddit.com redis.io rubygems.org rust-lang.org schema.org socket.io sqlite.org stackoverflow.com "
    "stripe.com terraform.io twitter.com typescriptlang.org ubuntu.com unpkg.com vercel.com w3.org wikipedia.org "
    "astral.sh bun.sh deno.com eslint.org jestjs.io kotlinlang.org mongodb.com mysql.com nginx.org numpy.org php.net "
    "playwright.dev prettier.io prisma.io pytorch.org ruby-lang.org svelte.dev tailwindcss.com vite.dev vuejs.org "
    "apnews.com bbc.co.uk bbc.com bloomberg.com cnn.com economist.com europa.eu ft.com gov.uk merriam-webster.com "
    "nature.com nih.gov nytimes.com reuters.com sec.gov theguardian.com tiktok.com who.int wsj.com "
    "x.com yarnpkg.com youtube.com localhost"
)
PUBLIC_HOSTS = (
    "api.slack.com api.telegram.org atlassian.com docs.rs example.com example.net example.org fly.io gcr.io github.io "
    "heroku.com hooks.slack.com host.docker.internal hubspot.com linear.app medium.com netlify.com notion.so "
    "airtable.com asana.com canva.com dropbox.com mailchimp.com monday.com substack.com trello.com zapier.com "
    "outlook.com s3.amazonaws.com salesforce.com sentry.io shopify.com slack.com supabase.com zoom.us"
)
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
    "corp",
    "example",
    "internal",
    "intranet",
    "svc",
    "www",
    "herokuapp",
    "vercel",
    "netlify",
    "fly",
    "ngrok",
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
    return (_is_addressed(found) or _is_bare_host(found)) and not _is_public(name)


def _is_public(name: str) -> bool:
    listed = any(f".{name}".endswith(f".{domain}") for domain in PUBLIC_DOMAINS.split())
    return listed or name.removeprefix("www.") in PUBLIC_HOSTS.split()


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
