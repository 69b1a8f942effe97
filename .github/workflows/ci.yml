name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # Debian, for its Chromium.
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports
          path: reports/quick
