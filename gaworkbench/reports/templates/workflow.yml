# Runs this folder's notebooks, and checks their findings against the record in reports/full if there is one.
# To make the record: gaworkbench reproduce *.ipynb --profile full
# It publishes the record, or else the quick run.
# To publish: let Pages deploy from Actions, and set the repository variable PUBLISH_PAGES to true.
name: Notebooks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  reproduce:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-file: environment.yml
      - run: |
          check=()
          if [ -f reports/full/claims.json ]; then
            gaworkbench render reports/full
            check=(--check reports/full)
          fi
          gaworkbench reproduce ./*.ipynb "${check[@]}"
      - if: always() && hashFiles('reports/quick/README.md')
        run: cat reports/quick/README.md >> "$GITHUB_STEP_SUMMARY"
      - if: always() && hashFiles('reports/quick/README.md')
        uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ hashFiles('reports/full/index.html') && 'reports/full' || 'reports/quick' }}

  publish:
    if: vars.PUBLISH_PAGES == 'true' && github.ref_name == github.event.repository.default_branch
    needs: reproduce
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5
