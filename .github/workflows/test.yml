name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.9", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: matrix.os == 'ubuntu-latest' && matrix.python == '3.13'
        run: bash .ci/run
      - if: matrix.os != 'ubuntu-latest' || matrix.python != '3.13'
        run: python scripts/check.py -q -rs
