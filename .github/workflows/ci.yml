---
name: CI
"on": [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the upgrade test deploys the first release
      - uses: mamba-org/setup-micromamba@v2  # for the other versions of Python
      - run: sudo env "PATH=$PATH" .ci/run
