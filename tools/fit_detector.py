"""Fits the detector's weights to labelled prompts, and reports how they do on repositories left out of the fit.

Needs scikit-learn. Each line of the prompts file is {text, label, unsure, first_turn, source}.
"""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
sys.path.insert(0, str(TOOLS.parent / "scripts"))

from oncetold.clients.speech import own_words, typed_lines  # noqa: E402
from oncetold.scanning.detector import DATA, SIGNALS, find_features, read_weights, score  # noqa: E402

PRIOR_ROWS = 25.0  # each guess in priors.txt counts as this many prompts
UNSURE_ROWS = 0.4
LEAN = 0.3  # added to the bias: F1 is highest when the line is drawn somewhat below an even chance


@dataclass
class Example:
    features: dict[str, float]
    is_signal: bool
    weight: float
    unsure: bool = False
    source: str = ""


def read_prompts(path: Path) -> list[Example]:
    examples = []
    for row in map(json.loads, path.read_bytes().splitlines()):
        features = find_features(typed_lines(own_words(row["text"])), bool(row.get("first_turn")))
        unsure = bool(row.get("unsure"))
        weight = UNSURE_ROWS if unsure else 1.0
        examples.append(Example(features, row["label"] in SIGNALS, weight, unsure, row["source"]))
    return examples


def read_priors() -> list[Example]:
    """Each guess as two weighted rows, so that a family which the prompts rarely hold keeps a sensible weight."""
    examples = []
    for line in (TOOLS / "priors.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            family, chance = line.split()[0], float(line.split()[1])
            examples.append(Example({family: 1.0}, True, PRIOR_ROWS * chance))
            examples.append(Example({family: 1.0}, False, PRIOR_ROWS * (1 - chance)))
    return examples


def fit(prompts: list[Example]) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    priors = read_priors()
    families = sorted({family for prior in priors for family in prior.features} - {"bias"})
    examples = prompts + priors
    model = LogisticRegression(C=30, max_iter=2000).fit(
        [[example.features.get(family, 0.0) for family in families] for example in examples],
        [example.is_signal for example in examples],
        sample_weight=[example.weight for example in examples],
    )
    weights = zip(["bias", *families], [model.intercept_[0] + LEAN, *model.coef_[0]])
    return {name: round(float(weight), 2) for name, weight in weights}


def leave_one_out(prompts: list[Example]) -> list[bool]:
    """For each prompt, the verdict of weights fitted without its repository."""
    sources = {prompt.source for prompt in prompts}
    weights = {source: fit([prompt for prompt in prompts if prompt.source != source]) for source in sources}
    return [score(prompt.features, weights[prompt.source]) > 0 for prompt in prompts]


def figures(outcomes: list[tuple[bool, bool]]) -> str:
    hits, misses = outcomes.count((True, True)), outcomes.count((True, False))
    alarms, quiet = outcomes.count((False, True)), outcomes.count((False, False))
    return (
        f"precision {hits / max(hits + alarms, 1):.2f}, recall {hits / max(hits + misses, 1):.2f}, "
        f"F1 {2 * hits / max(2 * hits + alarms + misses, 1):.2f}, false alarms {alarms / max(alarms + quiet, 1):.1%} "
        f"({len(outcomes)} prompts, {hits + misses} signals)"
    )


def report(prompts: list[Example], verdicts: list[bool]) -> None:
    pairs = list(zip(prompts, verdicts))
    print("sure rows:", figures([(prompt.is_signal, verdict) for prompt, verdict in pairs if not prompt.unsure]))
    print("all rows: ", figures([(prompt.is_signal, verdict) for prompt, verdict in pairs]))


def write_weights(weights: dict[str, float]) -> None:
    lines = ["# Written by tools/fit_detector.py.", *[f"{name} {weight}" for name, weight in weights.items()]]
    Path(DATA, "weights.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", type=Path)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--write", action="store_true", help="also fit to every prompt and save the weights")
    action.add_argument("--score", action="store_true", help="fit nothing: score the saved weights")
    arguments = parser.parse_args()
    prompts = read_prompts(arguments.prompts)
    if arguments.score:
        weights = read_weights()
        report(prompts, [score(prompt.features, weights) > 0 for prompt in prompts])
    else:
        report(prompts, leave_one_out(prompts))
    if arguments.write:
        write_weights(fit(prompts))


if __name__ == "__main__":
    main()
