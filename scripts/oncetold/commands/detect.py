"""`oncetold detect`"""

from __future__ import annotations

import argparse
import sys

from oncetold.base import fastjson
from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.commands.streams import print_json
from oncetold.noticing.detector import detect
from oncetold.policy.settings import Settings

_MAX_LINE_BYTES = 64 * 2**20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        'Reads lines such as {"text": "no, I meant pnpm", "first_turn": false} and prints a {"label"} for each.'
    )


def run(args: argparse.Namespace) -> None:
    cues = Settings(find_project()).cues
    lines = iter(lambda: sys.stdin.buffer.readline(_MAX_LINE_BYTES + 1), b"")
    for number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE_BYTES:
            raise Problem(f"line {number} is over the limit of {_MAX_LINE_BYTES // 2**20} MB; send one prompt a line")
        if not line.strip():
            continue
        try:
            row = fastjson.loads(line)
        except ValueError:
            row = None
        if not (isinstance(row, dict) and isinstance(row.get("text"), str)):
            raise Problem(f'line {number} has no text; send one object a line, such as {{"text": "try again"}}')
        print_json({"label": detect(row["text"], bool(row.get("first_turn")), bool(row.get("after_denial")), cues)})
