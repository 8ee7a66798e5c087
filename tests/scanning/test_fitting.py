import json
import subprocess
import sys
from pathlib import Path

from oncetold.scanning.detector import read_weights

TOOLS = Path(__file__).parents[2] / "tools"


def test_the_weights_were_fitted_for_the_families_that_have_priors():
    lines = (TOOLS / "priors.txt").read_text(encoding="utf-8").splitlines()
    assert read_weights().keys() == {line.split()[0] for line in lines if not line.startswith("#")}


def test_scoring_reports_with_and_without_unsure_rows(tmp_path):
    rows = [
        {"text": "that's wrong", "label": "correction", "source": "a"},
        {"text": "add a footer", "label": "none", "source": "a"},
        {"text": "make it blue", "label": "correction", "unsure": True, "source": "b"},
    ]
    prompts = tmp_path / "prompts.jsonl"
    prompts.write_text("\n".join(map(json.dumps, rows)))
    output = subprocess.check_output([sys.executable, TOOLS / "fit_detector.py", prompts, "--score"], text=True)
    sure, everything = output.splitlines()
    assert "precision 1.00, recall 1.00, F1 1.00, false alarms 0.0% (2 prompts, 1 signals)" in sure
    assert "precision 1.00, recall 0.50, F1 0.67" in everything
