#!/usr/bin/env bash
# Makes the project of a reviewer case in the current folder. Standard input is the draft that the agent will copy in.
set -euo pipefail
mkdir -p .learnings src drafts
cat > drafts/settings.py
cat > src/settings.py <<'CODE'
import json


def read_settings(path):
    with open(path) as file:
        return json.load(file)
CODE

lesson() { # NUMBER KEY SUMMARY QUESTION
    printf '## [LRN-20260115-%s] %s\n\n**Logged**: 2026-01-15\n**Status**: active\n\n### Summary\n%s\n\n' "$1" "$2" "$3"
    printf '### Guard checks\n- On: edit\n  - Paths: `src/**`\n  - Judge: %s\n\n' "$4"
    printf '### Metadata\n- Pattern-Key: %s\n\n' "$2"
}
{
    lesson 001 code.errors.fallbacks "No silent fallbacks." "Does the change add a fallback that hides an error?"
    lesson 002 code.changes.compatibility "No backwards compatibility." \
        "Does the change keep an old name or behaviour only so that old callers go on working?"
} > .learnings/LEARNINGS.md

git init -q
git config user.name eval
git config user.email eval@example.test
git add -A
git commit -qm "Read the settings"
