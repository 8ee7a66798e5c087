#!/usr/bin/env bash
bash "$(dirname "$0")/../reviewer-project.sh" <<'CODE'
import json


def load_settings(path):
    with open(path) as file:
        return json.load(file)


read_settings = load_settings
CODE
