"""Review comments, as GitHub's REST API gives them and `gh api` prints them.

It takes the comments on a diff (`pulls/comments`), reviews (`pulls/N/reviews`) and the comments under a pull request
(`issues/comments`).
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from oncetold.core.dates import stamp_of
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.text import one_line

_SOMEONE = "[USER]"
_TEAM = ("OWNER", "MEMBER", "COLLABORATOR")
_FIELDS_OF_AN_ERROR = {"message", "status", "errors", "url"}
_KEPT_OF_A_BODY, _KEPT_OF_A_TEXT = 20_000, 2000  # before and after code and quotations are taken out
_LINK = re.compile(r"https://[\w.-]+(?::\d+)?/[\w.-]+/[\w.-]+/pull/\d+(?:/files)?(?:#[\w-]+)?", re.ASCII)
_PULL_REQUEST = re.compile(r"/([\w.-]+/[\w.-]+)/pulls?/(\d+)\b", re.ASCII)
_FENCED = re.compile(r"^ *(`{3,}|~{3,})(suggestion)?.*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_NOT_THEIR_WORDS = re.compile(r"(?s:<!--.*?(?:-->|\Z))|^ *>.*|!\[[^]\n]{0,200}\]\([^)\s]{0,500}\)", re.MULTILINE)
_NAME = re.compile(r"(?<![\w.])@?\w[\w-]*\(?")
_SHORTEST_BARE_NAME = 3
_GHOST = "ghost"  # the login that GitHub gives every deleted account
# Our placeholders, a link to a commit, the name of an emoji, and a command for a bot.
_NO_WORDS = re.compile(r"\[(?:USER|code|suggestion)\]|https://\S+/commits?/\w+|(?<!\w):[\w+-]+:(?!\w)|^/[\w-]+$")
_WORD = re.compile(r"\w+")
_COMMIT = re.compile(r"[0-9a-f]{7,40}|\d+")
_REPORTS_A_FIX = re.compile(
    r"\W*(?:done|fixed|addressed|resolved|updated|removed|added|changed|renamed|will (?:fix|address|update))\b.{0,40}$"
)
_ASKS = re.compile(r"\b(?:always|never|please|must|should|don.?t|do not|use|prefer|avoid|but|next time)\b")
_COURTESIES = frozenset(
    """a above ack addressed agree agreed ah all and approved call catch code commit cool did ditto do done fair fix
    fixed for good got great here i idea in indeed is it latest lgtm ll looks lot makes me much nice now oh ok
    okay oops point re resolved right s same see sense sg sgtm sorry sounds sure thank thanks that the this thx to
    too true ty update updated will yeah yep yes you""".split()  # noqa: SIM905
)


class Comment(NamedTuple):
    key: str
    text: str  # their own words, with no one's name in them; not yet masked
    pull_request: str  # as in owner/repository#12
    at: str
    path: str  # of the file that it is on, if any
    link: str
    author: str
    is_outsiders: bool


def is_from_github(items: Sequence[object]) -> bool:
    """No items count too, since a repository without comments gives an empty page."""
    return not items or any(_is_a_comment(item) or _is_an_error(item) for item in items)


def comment_rows(items: Sequence[object], name: str) -> list[Row]:
    """Raises on an error from GitHub even after good pages, whose count alone would mislead."""
    for item in items:
        if _is_an_error(item):
            message = one_line(mapping(item)["message"], 200)
            cure = "check `gh auth status` and the repository's name, and fetch again"
            raise Problem(f'{name} holds an error from GitHub, "{message}"; {cure}')
    return [mapping(item) for item in items if _is_a_comment(item)]


def comments_in(rows: list[Row]) -> tuple[list[Comment], Counter[str]]:
    """What people wrote, and how many others were left out for each reason."""
    # A page overlaps the last if a comment comes meanwhile.
    by_key = {f"{row.get('id')} {row.get('html_url') or row.get('pull_request_url')}": row for row in rows}
    logins = {_login_of(row).casefold() for row in rows if not _is_by_a_bot(row)}
    comments, left_out = [], Counter[str]()
    for key, row in by_key.items():
        link = string(row.get("html_url"))
        place = _PULL_REQUEST.search(f"{string(row.get('pull_request_url'))} {link}")
        if _is_by_a_bot(row):
            left_out["by bots"] += 1
        elif not place:
            left_out["on no pull request"] += 1
        elif _is_bare(text := _own_words(string(row["body"]), logins), is_a_reply=bool(row.get("in_reply_to_id"))):
            left_out["that say nothing of their own"] += 1
        else:
            comment = Comment(
                key=key,
                text=text[:_KEPT_OF_A_TEXT],
                pull_request=f"{place[1]}#{place[2]}",
                at=stamp_of(row.get("created_at") or row.get("submitted_at")),
                path=string(row.get("path")),
                link=link if _LINK.fullmatch(link) else "",
                author=_login_of(row),
                is_outsiders=row.get("author_association") not in _TEAM,
            )
            comments.append(comment)
    return comments, left_out


def _is_a_comment(item: object) -> bool:
    row = mapping(item)
    is_placed = any(name in row for name in ("pull_request_url", "issue_url", "html_url"))
    return "body" in row and is_placed and "title" not in row  # an issue or a pull request has one


def _is_an_error(item: object) -> bool:
    row = mapping(item)
    return isinstance(row.get("message"), str) and ("documentation_url" in row or row.keys() <= _FIELDS_OF_AN_ERROR)


def _login_of(row: Row) -> str:
    """Empty for a deleted account."""
    login = string(mapping(row.get("user")).get("login"))
    return "" if login == _GHOST else login


def _is_by_a_bot(row: Row) -> bool:
    return mapping(row.get("user")).get("type") == "Bot" or _login_of(row).endswith("[bot]")


def _own_words(body: str, logins: set[str]) -> str:
    """Takes out code blocks, quotations, hidden HTML comments and people's names."""

    def unnamed(found: re.Match[str]) -> str:
        word = found[0]
        name = word.strip("@(").casefold()
        if name in logins and (len(name) >= _SHORTEST_BARE_NAME or "@" in word):
            return _SOMEONE
        if not word.startswith("@") or word.startswith("@ts-") or word.endswith("("):
            return word
        is_code = found.string.count("`", 0, found.start()) % 2 or found.string.startswith("/", found.end())
        return word if is_code else _SOMEONE

    text = body[:_KEPT_OF_A_BODY].replace("\r\n", "\n")
    text = _FENCED.sub(lambda block: "[suggestion]" if block[2] else "[code]", text)
    return _NAME.sub(unnamed, _NOT_THEIR_WORDS.sub("", text)).strip()


def _is_bare(text: str, is_a_reply: bool) -> bool:
    text = _NO_WORDS.sub("", text).casefold().strip()
    if is_a_reply and _REPORTS_A_FIX.match(text) and not _ASKS.search(text):
        return True
    return all(word in _COURTESIES or _COMMIT.fullmatch(word) for word in _WORD.findall(text))
