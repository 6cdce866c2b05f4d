name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.14", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - run: >-
          uv pip install --compile-bytecode --constraints constraints.txt
          --editable . --requirements pyproject.toml --all-extras --group dev
      - run: pytest -n auto
      - name: Install with install.sh
        if: runner.os != 'Windows'
        run: sh packaging/install.sh .
      - name: Install with install.ps1, in PowerShell 5
        if: runner.os == 'Windows'
        shell: powershell
        run: ./packaging/install.ps1 .

  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: node:26-bookworm
      options: --cap-add SYS_ADMIN --cap-add NET_ADMIN --init # For the tests' network namespaces.
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
