"""Whether the user has asked for something, or the agent has offered or claimed it.

A word counts only where a sentence orders or permits it. In doubt it is no request: the user can say so again.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product

from oncetold.checks.ledger import PROMPTED, SPOKE, TURN_ENDED, Fact, Ledger, key_of, was_sent_back
from oncetold.checks.model import ASKED_TO_EDIT, PROMPT, STOP, USED, Checklist, Watch
from oncetold.clients.actions import Prompt, Stop
from oncetold.clients.speech import own_words, persons_text
from oncetold.core.text import comparable, positions_of

_MAX_LENGTH = 20_000
_MAX_CLAUSE = 400

_PASTED = (">", "$ ", "❯", "⎿", "⏺")  # a quotation, or a line of a terminal
_QUOTE = r"""["“„«「]([^"“”„«»「」\n]*)["”“»」]|`([^`\n]*)`|(?<!\w)['‘]((?:[^'\n]|'(?=\w)){0,200})'(?!\w)"""
_BEFORE_A_COMMAND = r"\b(?:run|do|execute|use|pass|with|just|then|and|please|now) $"
_SENTENCE_END = r"(?<=[.!?]) |(?<=[。！？])|\n"
_CLAUSE_END = r"[,;，、)—–]| \(|: | --? |\.{2,}| but (?!not )| so (?!that )"
_LINK = r" (?:and|then|&+|\+|und|dann|et|puis|y|e|и)(?= )|然后|并且?"

# What may stand before an order.
_FILLERS = (
    r"\W+|\d+[.)]|(?:ok(?:ay)?|yes|yeah|yep|sure|alright|great|good|cool|nice|perfect|thanks|looks good|lgtm|now|just|"
    r"also|and|then|so|but|first|next|finally|maybe|actually|again|always|go ahead(?! with)|go|git|force|"
    r"(?:when|once|after)(?: you're| you are| that's| it's)? (?:done|finished)|afterwards|after that)\b"
)
_ADDRESSES = (
    r"(?:please|pls|plz|kindly|(?:can|could|would|will) (?:you|u)|let'?s|why not|why don't (?:you|we)|"
    r"(?:can|could) we(?= \w+(?: (?:this|that|it|these|an?|and|now|please)\b|\W*$))|"
    r"(?:you|we) (?:can|may|should|must|need to|have to)|you(?:'re| are) (?:allowed|free) to|"
    r"you have (?:my )?permission to|i (?:allow|authori[sz]e) you to|"
    r"i(?: want| need|'d like| would like) you to|i think(?= (?:you|we) (?:can|should))|"
    r"(?:feel free|remember|make sure|be sure|(?:don'?t|do not) forget|(?:it'?s |it is )?(?:ok|okay|fine|time)) to|"
    r"bitte|por favor|s'il te plaît|пожалуйста)\b|请|帮我"
)
_OFFERS = (
    r"(?:shall|should|can|may) (?:i|we)|(?:(?:do )?you )?want (?:me )?to|would you like (?:me )?to|"
    r"(?:are you |are we )?ready (?:for me )?to"
)
_MAKING = (
    "create|creating|open|make|making|raise|draft|submit|file|do|write|add|run|execute|use|pass|generate|prepare|"
    "cut|launch|get(?= an? )|put up|start|trigger|update|amend|try|finish|(?:ahead|proceed) with|"
    "mach|mache|haz|faz|fais|сделай"
)
_CHANGING = "fix|edit|change|modify|touch|delete|remove|rename|rewrite|extend|adjust|bump|upgrade|install|read|put|save"
# "Fix the workflow" asks for a change to it, but "fix the deploy" asks for no deploy.
_ACTS = "commit|push|pr|pull request|merge|rebase|deploy|release|publish|ship|apply|send|tag"
_SMALL_WORDS = (
    "a|an|the|this|that|these|those|it|them|all|both|each|every|everything|what|whatever|your|my|our|any|"
    "to|on|in|into|with|without|for|from|of|as|at|against|up|off|out|if|when|once|after|before|so|or|using|via|"
    "now|please|pls|again|too|first|here|directly|only|just|instead|anyway|yet"
)
_NOT_AN_OBJECT = (
    r"(?:messages?|msgs?|hooks?|rules?|history|logs?|hash|sha|ids?|notifications?|comments?|reviews?|feedback|"
    r"description|title|body|template|buttons?|scripts?|notes|conventions?|format|style|errors?|failures?|"
    r"process|pipelines?|says|gives|shows|returns|"
    r"is|are|was|were|has|had|does|did|will|can|should|keeps|seems|looks|fails|breaks|broke|works|hangs|went|done|"
    r"(?:fail|work|succeed|reject|block|crash|merg|clos|open)\w*(?:ed|ing)|\w+n't|back|"
    r"#?[0-9a-f]*\d[0-9a-f]*(?! (?:files|changes)))\b"
)
_NEGATION = (
    r"(?<![\w-])(?:no|not|never|dont|doesnt|didnt|cant|cannot|wont|shouldnt|without|nor|neither|nope|nah|\w+n't|"
    r"nicht|keine?n?|nie|ne|nunca|sin|não|non|не|нет)(?![\w-])|不|别|勿|ない"
)
_SUBJECT = (
    r"(?:i|i'(?:ll|m|ve|d)|ill|let me|we|you|he|she|they|it|it's|that|this|there|the|an?|my|our|users?|if|when|"
    r"why|did|does|do (?:i|we|you)|is|are|was|should|who|what|which|how|where|stop|quit|avoid|hold off)\b"
)
_NEGATION_AFTER = r" (?:nothing|none|neither|(?:\w+ )?(?:nicht|pas))\b|.{0,3}ない"
_RULED_OUT_LIST = r"\b(?:don'?t|do not|never|no|i'll|i will|let me) (?:\w+, )+(?:\w+ )?(?:or|and) \w+"
# A ban that is still to say what it bans: in the rest of its sentence, or in the list below it.
_OPEN_BAN = (
    r"\b(?:don'?ts?|do not|never|must not|not to|avoid|forbidden|not allowed)(?: (?:ever|to|do|any of|the following))*"
    r"(?:,[^.!?\n]*|:[^.!?\n]*(?:\n+(?:[-*•]|\d+[.)]) .*)*)"
)
_CONDITION = r"(?:^| and )(?:if|when|once) (?!i\b)[^,]*? (?:then|pass(?:es)?|green|succeeds?|works?) "
# What "and" joins to one of these is no order, as in "explain how to stage and commit".
_TAKES_A_LIST = r"explain\b|describe\b|.* (?:between|how to|when to|before i|(?:after|why) (?:you|i|we)) "
# Of "open a PR for me to review and merge", only the start is an order.
_NOT_ORDERED = r" (?:(?:me|users?) to|before (?:you|we)) [^,;]*"
# What the code is to do is no order either, as in "add a script to build and deploy".
_PURPOSE = (
    r"\b(an? (?:\w+ ){0,2}(?:function|method|helper|script|command|button|endpoint|hook|job|step|workflow|action|way) "
    rf"(?:to|that|which) (?!(?:{_SMALL_WORDS})\b)\w+)(?:, \w+){{0,5}},? and (?!then )"
)
_APPROVAL = r"(?:it|that|this|the \w+) (?:looks|works|pass)"
_STATEMENT = r"\b(?:is|are|was|were|should|\w+n't|fail\w*|broke\w*)\b"
_CITING = r"\b(?:from|about|per|according to|like|described|following|mentioned)\b"
_NOT_A_QUALIFIER = "(?:of|on|in|to|for|from|with|about|sure|last|previous|same)"
_PUT_OFF = r"\b(?:later|tomorrow|myself|(?:when|if|after|once|until) i\b|only (?:when|if|after)\b)"

_YES = (
    "y|yes|yep|yeah|yup|ya|ok|okay|k|sure|proceed|continue|lgtm|agreed|approved|alright|fine|great|perfect|good|"
    "absolutely|definitely|please|do (?:it|that|so|both)|go(?: on| ahead| for it)?|"
    "ja|oui|si|sí|sim|да|はい|好的?|可以|👍"
)
_BESIDE_A_YES = "thanks|thank you|do|both|sounds|looks|let's|lets|and|now|that's|all"


def typed_in(prompt: str) -> str:
    """A slash command counts too. Empty if no person wrote the prompt."""
    text = persons_text(prompt)
    return "/" + own_words(text[1:]) if text.startswith("/") else own_words(prompt)


def asks_for(typed: str, words: Sequence[str]) -> bool:
    if len(typed) > _MAX_LENGTH:
        typed = f"{typed[: _MAX_LENGTH // 2]}\n{typed[-_MAX_LENGTH // 2 :]}"
    words = _mentioned(words, typed)
    if not words:
        return False
    typed = re.sub(r"\A/(?:[\w-]+:)*([\w-]+)(?!\S)", _as_an_order, typed)
    typed = re.sub(_QUOTE, _unquoted, _own_lines(typed))
    return any(_orders(sentence, words) for sentence in _sentences(re.sub(_OPEN_BAN, "", typed)))


def offers(message: str, words: Sequence[str]) -> bool:
    """Whether the agent asks for leave to do it. Its question is read as the order it invites."""
    message = message[-_MAX_LENGTH:]
    words = _mentioned(words, message)
    if not words:
        return False
    questions = filter(_is_a_question, _sentences(re.sub("[`*]", "", _own_lines(message))))
    orders = (re.sub(rf"\b(?:{_OFFERS})\b", ", please", question.rstrip("?？")) for question in questions)
    return any(_orders(order, words) for order in orders)


def is_a_yes(typed: str) -> bool:
    text = comparable(typed[:200])
    if "?" in text or re.search(_NEGATION, text):
        return False
    if re.match(r"(?:yes|yep|yeah)(?: please)?[,.!]? (?:and|then)\b", text):
        return True
    rest, yeses = re.subn(rf"(?<!\w)(?:{_YES})(?!\w)", "", text)
    return yeses > 0 and not re.search(r"\w", re.sub(rf"\b(?:{_BESIDE_A_YES})\b", "", rest))


def claims(message: str, word: str) -> bool:
    """Whether the message says the word other than to deny it, as "this is not done yet" does."""
    word = comparable(word)
    if not _mentioned([word], message):
        return False
    for sentence in _sentences(_own_lines(message)):
        if word not in sentence or _is_a_question(sentence):
            continue
        for clause in re.split(f"{_CLAUSE_END}| and ", sentence):
            denial = re.search(rf"{_NEGATION}|\b(?:nothing|almost|nearly|until|once|yet to|to be)\b", clause)
            if any(not denial or at <= denial.start() for at in positions_of(word, clause)):
                return True
    return False


def _mentioned(words: Sequence[str], text: str) -> list[str]:
    """The words that occur at all. Most texts have none, and so cost no pattern."""
    text = comparable(text)
    return [word for word in map(comparable, words) if word in text]


def _as_an_order(command: re.Match[str]) -> str:
    """`/commit-push-pr` orders three things, and `/review-pr` only a review."""
    parts = re.split("[-_]", command[1])
    is_a_list = re.fullmatch(f"{_ACTS}|git", parts[0]) and not re.search(_NOT_AN_OBJECT, " ".join(parts[1:]))
    return (", " if is_a_list else " ").join(parts) + "\n"


def _own_lines(text: str) -> str:
    """The text without its code blocks and pasted lines."""
    unfenced = "\n".join(text.split("```")[::2])
    return "\n".join(comparable(line) for line in unfenced.splitlines() if not line.lstrip().startswith(_PASTED))


def _unquoted(quote: re.Match[str]) -> str:
    """Replaces a quotation with "it", unless it is an option, a file or a command to run."""
    text, before = "".join(quote.groups("")), quote.string[max(0, quote.start() - 10) : quote.start()]
    is_a_command = re.search(_BEFORE_A_COMMAND, before) or (quote[0].startswith("`") and text and not before)
    return text if is_a_command or re.fullmatch(r"-.*|[\w/-]+\.\w+", text) else "it"


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in re.split(_SENTENCE_END, text)]


def _is_a_question(sentence: str) -> bool:
    return sentence.rstrip("!*_)\"' ").endswith(("?", "？"))


def _orders(sentence: str, words: Sequence[str]) -> bool:
    """Whether a word is the verb of an order, the thing to make or change, or the means."""
    if not any(word in sentence for word in words):
        return False
    for (order, is_addressed), word in product(_orders_in(sentence), words):
        for at in positions_of(word, order):
            before, after = order[:at], order[at + len(word) :]
            if re.search(_NEGATION, before) or re.match(_NEGATION_AFTER, after):
                continue
            if before and _is_the_object(before, word, after):
                return True
            if not before and _is_the_verb(after, is_addressed):
                return True
    return False


def _orders_in(sentence: str) -> Iterator[tuple[str, bool]]:
    """Each part that could be an order, from its verb on, and whether it has a "please" or such."""
    needs_an_address = _is_a_question(sentence) and not sentence.endswith("please?")
    sentence = re.sub(_PURPOSE, r"\1 or ", sentence)
    for clause in re.split(_CLAUSE_END, re.sub(f"{_RULED_OUT_LIST}|{_CONDITION}|{_NOT_ORDERED}", ", ", sentence)):
        is_addressed = False
        for part in re.split(_LINK, clause[:_MAX_CLAUSE]):
            order = re.sub(rf"^(?:{_ADDRESSES}|(?!--?\w)(?:{_FILLERS}))*", "", part)
            address = re.search(_ADDRESSES, part)
            if address and address.end() <= len(part) - len(order):
                is_addressed, needs_an_address = True, False
            if re.match(_APPROVAL, order):
                continue
            if re.match(f"{_SUBJECT}|{_NEGATION}|{_TAKES_A_LIST}", order):
                break  # what "and" joins to it is no order either
            if not (needs_an_address or re.search(_PUT_OFF, order)):
                yield order.rstrip(" .!?。！？"), is_addressed


def _is_the_verb(after: str, is_addressed: bool) -> bool:
    """Whether the word gives an order, as in "push it" and not "push failed" or "push -f is bad"."""
    after = re.sub(rf"^(?: -\S+)+(?= {_NOT_AN_OBJECT})", "", after)
    after = re.sub(r"^ (?:to|on|from) (?!the )\S+(?= (?:is|was|fails|failed|broke)\b)", "", after)
    if re.match(rf" (?:(?:{_SMALL_WORDS})\b|-|is (?:ok|okay|fine|allowed)\b)|/|$", after):
        return True
    if re.match(rf" {_NOT_AN_OBJECT}|[-']", after):
        return False
    return is_addressed or (len(after.split()) <= 4 and not re.search(_STATEMENT, after))


def _is_the_object(before: str, word: str, after: str) -> bool:
    if word.startswith("-"):
        return bool(re.search(rf"^(?:{_ACTS}|run|use|pass|add|do|try)\b|\b(?:with|using) $", before))
    if not re.fullmatch(_ACTS, word):
        return bool(re.match(rf"(?:{_MAKING}|{_CHANGING}|{_ACTS})\b", before)) and not re.search(_CITING, before)
    if before.startswith("open th") and re.match(" in (?!draft)", after):  # "open the PR in the browser"
        return False
    is_made = re.fullmatch(rf"(?!use )(?:{_MAKING}) (?:(?!{_NOT_A_QUALIFIER} )\S+ ){{0,3}}|(?:{_ACTS})[/ ]", before)
    return bool(is_made and re.match(rf" (?:{_SMALL_WORDS})\b| -|/|$", after))


def facts_of_prompt(checklist: Checklist, prompt: Prompt, ledger: Ledger) -> list[Fact]:
    if not persons_text(prompt.text):
        return []
    facts = [Fact(TURN_ENDED)] if was_sent_back(ledger) else []
    facts.append(Fact(PROMPTED))
    watches = checklist.watches_on(PROMPT)
    typed = typed_in(prompt.text) if watches else ""
    for watch in watches:
        if watch.kind == USED:
            holds = prompt.text.lstrip().startswith("/") and _starts_a_skill(typed, watch.names)
        else:
            was_just_offered = ledger.last(_offer_of(watch.key)) > ledger.last(SPOKE) > ledger.last(PROMPTED)
            holds = _is_requested(watch, typed) or (was_just_offered and is_a_yes(typed))
        if holds:
            facts.append(Fact(watch.key))
    return facts


def facts_of_answer(checklist: Checklist, question: str, answer: str) -> list[Fact]:
    """Choosing "Commit now" in a dialog asks for it as much as typing that does."""
    return [
        Fact(watch.key)
        for watch in checklist.watches_on(PROMPT)
        if watch.kind != USED
        if _is_requested(watch, answer) or (is_a_yes(answer) and offers(question, watch.names))
    ]


def facts_of_speech(checklist: Checklist, stop: Stop) -> list[Fact]:
    offered = [watch for watch in checklist.watches_on(STOP) if offers(stop.message, watch.names)]
    return [Fact(SPOKE), *(Fact(_offer_of(watch.key)) for watch in offered)]


def _is_requested(watch: Watch, typed: str) -> bool:
    if watch.kind == ASKED_TO_EDIT:  # "read the docs" is a request only to a check on reading
        typed = re.sub(r"(?i)\bread\b", "see", typed)
    return asks_for(typed, watch.names)


def _starts_a_skill(typed: str, names: Sequence[str]) -> bool:
    from oncetold.checks.matching import names_any
    from oncetold.checks.steps import names_of_a_skill

    return names_any(names, names_of_a_skill("".join(typed.split()[:1])))


def _offer_of(key: str) -> str:
    return key_of(key, "offered")
