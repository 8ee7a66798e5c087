"""Counts the made-up secrets that survive masking, and the look-alikes that it spoils."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in ("scripts", "tests")]

from oncetold.masking.levels import mask, short_quote  # noqa: E402
from support import secret_cases, secret_forms  # noqa: E402

SEEDS = range(50)


def report_known_forms() -> None:
    secrets = [case for seed in SEEDS for case in (*secret_cases.positives(seed), *secret_cases.personal(seed))]
    innocent = [text for seed in SEEDS for _, text in secret_cases.negatives(seed)]
    for name, masker in (("a signal", short_quote), ("a lesson", mask)):
        leaked = sum(secret_cases.leaks(secret, masker(text)) for _, text, secret in secrets)
        print(f"Leaked into {name}: {leaked} of {len(secrets)}")
    print(f"Look-alikes changed in a lesson: {sum(mask(text) != text for text in innocent)} of {len(innocent)}")


def report_unseen_forms() -> None:
    leaked: Counter[str] = Counter()
    for seed in SEEDS:
        for kind, value in secret_forms.values(1000 + seed).items():
            masked = [mask(form.replace("<S>", value)) for form in secret_forms.UNSEEN]
            leaked[kind] += sum(secret_cases.leaks(value, text) for text in masked)
    print(f"Leaked into a lesson from unseen forms, of {len(SEEDS) * len(secret_forms.UNSEEN)} each:")
    for kind, count in leaked.items():
        print(f"  {kind}: {count}")
    values = [value for seed in SEEDS[:10] for value in secret_forms.values(1000 + seed).values()]
    cases = [(value, form) for value in values for form in secret_forms.UNSEEN]
    in_signals = sum(secret_cases.leaks(value, short_quote(form.replace("<S>", value))) for value, form in cases)
    print(f"Leaked into a signal from unseen forms: {in_signals} of {len(cases)}")
    changed = [text for text in secret_forms.UNSEEN_LOOK_ALIKES if mask(text) != text]
    print(f"Unseen look-alikes changed: {len(changed)} of {len(secret_forms.UNSEEN_LOOK_ALIKES)}")
    for text in changed:
        print(f"  {mask(text)}")


if __name__ == "__main__":
    report_known_forms()
    report_unseen_forms()
