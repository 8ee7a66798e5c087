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
        python: ["3.9", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          allow-prereleases: true
      - if: matrix.os == 'ubuntu-latest' && matrix.python == '3.15'
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq tmux
          REQUIRE_CLIENT=1 python scripts/check.py --lint --all -q -rs
      - if: matrix.os != 'ubuntu-latest' || matrix.python != '3.15'
        run: python scripts/check.py -q -rs
