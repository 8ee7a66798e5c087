"""`oncetold hook`. The launcher takes a shorter way to the same function; this is the one with --help."""

from __future__ import annotations

import argparse

from oncetold.hooks.dispatch import answer_client


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The event is the input's hook_event_name. Whatever happens, the exit status is 0."


def run(args: argparse.Namespace) -> None:
    answer_client()
