"""Counts the made-up secrets that survive masking, and the look-alikes that it spoils."""

from __future__ import annotations

import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in ("scripts", "tests")]

from oncetold.masking import mask, short_quote  # noqa: E402
from support import secret_cases  # noqa: E402

SEEDS = range(50)

if __name__ == "__main__":
    secrets = [case for seed in SEEDS for case in (*secret_cases.positives(seed), *secret_cases.personal(seed))]
    innocent = [text for seed in SEEDS for _, text in secret_cases.negatives(seed)]
    for name, masker in (("a signal", short_quote), ("a lesson", mask)):
        leaked = sum(secret_cases.leaks(secret, masker(text)) for _, text, secret in secrets)
        print(f"Leaked into {name}: {leaked} of {len(secrets)}")
    print(f"Look-alikes changed in a lesson: {sum(mask(text) != text for text in innocent)} of {len(innocent)}")
