"""Remakes docs/report.png, the top of the sample report. It needs Chromium on the PATH, and looks best with Inter.

python3 tools/picture_report.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from oncetold.app.report.html import as_html
from oncetold.app.report.sample import sample_page

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "report.png"
FLAGS = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
FLAGS += ["--no-first-run", "--hide-scrollbars", "--window-size=1150,1390"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        page.write_bytes(as_html(sample_page()).encode())
        command = ["chromium", *FLAGS, f"--user-data-dir={folder}/profile", f"--screenshot={PICTURE}", page.as_uri()]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")  # Chromium does not start as root without it
        subprocess.run(command, check=True, capture_output=True)
    print(PICTURE)


if __name__ == "__main__":
    main()
