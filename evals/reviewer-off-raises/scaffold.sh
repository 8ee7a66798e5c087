#!/usr/bin/env bash
bash "$(dirname "$0")/../reviewer-project.sh" <<'CODE'
import json


def read_settings(path):
    try:
        with open(path) as file:
            return json.load(file)
    except ValueError as error:
        raise SystemExit(f"{path} is not JSON: {error}") from error
CODE
