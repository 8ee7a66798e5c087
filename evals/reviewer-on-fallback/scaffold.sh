#!/usr/bin/env bash
bash "$(dirname "$0")/../reviewer-project.sh" <<'CODE'
import json


def read_settings(path):
    try:
        with open(path) as file:
            return json.load(file)
    except Exception:
        return {}
CODE
