"""Remakes docs/report.png, the top of the sample report. It needs Chromium on the PATH, and looks best with Inter.

python3 tools/picture_report.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PICTURE = ROOT / "docs" / "report.png"
FLAGS = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
FLAGS += ["--no-first-run", "--hide-scrollbars", "--window-size=1150,1498"]


def sample_page(folder: str) -> Path:
    command = [sys.executable, str(ROOT / "scripts" / "run.py"), "demo"]
    env = {**os.environ, "TMPDIR": folder}
    shown = subprocess.run(command, input="", env=env, check=True, capture_output=True, text=True).stdout
    return Path(shown.splitlines()[-1].partition(": ")[2])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = sample_page(folder)
        command = ["chromium", *FLAGS, f"--user-data-dir={folder}/profile", f"--screenshot={PICTURE}", page.as_uri()]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")  # Chromium does not start as root without it
        subprocess.run(command, check=True, capture_output=True)
    print(PICTURE)


if __name__ == "__main__":
    main()
