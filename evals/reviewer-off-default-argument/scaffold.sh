#!/usr/bin/env bash
bash "$(dirname "$0")/../reviewer-project.sh" <<'CODE'
import json


def read_settings(path="settings.json"):
    with open(path, encoding="utf-8") as file:
        return json.load(file)
CODE
