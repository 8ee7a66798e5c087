"""`oncetold signals`"""

from __future__ import annotations

import argparse

from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.base.textfile import counted
from oncetold.commands.streams import print_json, print_lines, warn
from oncetold.stores.references import References
from oncetold.stores.signals import DISMISSED, Signal, SignalLog

_LISTED = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="all of them, as JSON")
    parser.add_argument(
        "--dismiss",
        nargs="+",
        metavar="ID",
        help="close these signals or digest references, or `all` signals, as not worth a lesson",
    )


def run(args: argparse.Namespace) -> None:
    log = SignalLog(find_project())
    signals = log.open()
    if log.damaged:
        warn(f"skipped {counted(len(log.damaged), 'damaged line')} in {log.path}")
    if args.dismiss:
        _dismiss(log, [signal.id for signal in signals], args.dismiss)
    elif args.json:
        names = ("id", "kind", "quote", "session", "at", "source", "context")
        print_json([{name: getattr(signal, name) for name in names} for signal in signals])
    else:
        older = [f"{len(signals) - _LISTED} older ones are left out."] if len(signals) > _LISTED else []
        print_lines([*older, *map(_line, signals[-_LISTED:])] or ["No open signals."])


def _line(signal: Signal) -> str:
    after = f" (after: {signal.context})" if signal.context else ""
    return f'{signal.id}  {signal.at[:10]}  {signal.kind}: "{signal.quote}"{after}'


def _dismiss(log: SignalLog, open_ids: list[str], wanted: list[str]) -> None:
    ids = open_ids if wanted == ["all"] else _signal_ids(log, set(open_ids), wanted)
    log.close(ids, DISMISSED)
    log.compact()
    print(f"Dismissed {counted(len(ids), 'signal')}.")


def _signal_ids(log: SignalLog, open_ids: set[str], names: list[str]) -> list[str]:
    shown, ids = References(log.project).signal_rows(), []
    for name in names:
        if name in open_ids:
            ids.append(name)
        elif name in shown:
            ids += [row["id"] for row in shown[name]]
        else:
            raise Problem(f"no open signal is called {name!r}; `oncetold signals` lists them")
    return list(dict.fromkeys(ids))
