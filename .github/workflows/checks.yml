name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: python:3.11-bookworm
      # The sandbox's tests make namespaces, which a container may not by default.
      options: --privileged --init --shm-size=2g
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        source: [wheel, git]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.x"
      - run: python .ci/check_install.py ${{ matrix.source }}

  versions:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { dependencies: lowest, python: "3.11" }
          - { dependencies: newest, python: "3.x" }
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # Without CI, the tests of programs that this job does not install are skipped.
      - run: env -u CI make check-${{ matrix.dependencies }}
