"""The three levels of masking, each a list of steps."""

from __future__ import annotations

from oncetold.masking import commands, credentials, personal, suspects, tokens
from oncetold.masking.labels import mask_labelled
from oncetold.masking.marks import to_marks, to_placeholders
from oncetold.masking.names import mask_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from oncetold.masking.rules import Rule

    Step = Callable[[str], str]

MAX_PASSES = 8


def mask_credentials(text: str) -> str:
    """Credentials alone, with few false alarms: for private notes, and to check that a file holds no secret."""
    return _settle(text, _credential_steps())


def mask(text: str, names: Sequence[str] = (), known: str = "") -> str:
    """Credentials, contacts, addresses, hosts, home folders and `names`, in text that a person will read.

    A contact, address, host or home folder stays if the text `known` holds it too. Credentials and `names` never do.
    """
    return _settle(text, [*_credential_steps(), *_personal_steps(names, known)])


def mask_bluntly(text: str, names: Sequence[str] = ()) -> str:
    """All that `mask` hides and anything that might be a secret, for text that is stored unseen."""
    # Labels come before suspects, which may swallow a label that is joined to its neighbour.
    blunt = [*_steps(commands.RULES), mask_labelled, *_steps(suspects.RULES)]
    return _settle(text, [*_credential_steps(), *_personal_steps(names, ""), *blunt])


def _credential_steps() -> list[Step]:
    """Labels and places come first, since they know where a value ends."""
    return [
        *_steps(credentials.RULES),
        *_steps(commands.CAREFUL_RULES),
        lambda text: mask_labelled(text, bluntly=False),
        *_steps(tokens.RULES),
    ]


def _personal_steps(names: Sequence[str], known: str) -> list[Step]:
    return [lambda text: personal.mask_details(text, known), lambda text: mask_names(text, names)]


def _steps(rules: Sequence[Rule]) -> list[Step]:
    return [rule.apply for rule in rules]


def _settle(text: str, steps: list[Step]) -> str:
    """Repeats the steps until nothing changes, since one placeholder can bring another secret into a rule's reach."""
    marked = original = to_marks(text)
    for _ in range(MAX_PASSES):
        previous = marked
        for step in steps:
            marked = step(marked)
        if marked == previous:
            break
    return text if marked == original else to_placeholders(marked)
