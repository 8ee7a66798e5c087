"""The real formatter."""

import subprocess

from support.tools import tool

STYLES = {
    "defaults": (),
    "unwrapped": ("--prose-wrap", "never"),
    **{f"width {width}": ("--prose-wrap", "always", "--print-width", str(width)) for width in (1, 30, 70)},
}


def prettier(text, *options):
    program = tool("prettier", "clients/node_modules/.bin/prettier")
    command = [program, "--no-config", "--parser", "markdown", *options]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout.decode()
