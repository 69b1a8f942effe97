# To publish the record's site: let Pages deploy from Actions, and set the repository variable PUBLISH_PAGES to true.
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
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3  # For the newest Python, in .ci/wheel.
      - run: .ci/run
      - if: always() && hashFiles('reports/quick/README.md')
        run: cat reports/quick/README.md >> "$GITHUB_STEP_SUMMARY"
      - if: always() && hashFiles('reports/full/index.html')
        uses: actions/upload-pages-artifact@v5
        with:
          path: reports/full

  publish:
    if: vars.PUBLISH_PAGES == 'true' && github.event_name == 'push'
    needs: check
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5
