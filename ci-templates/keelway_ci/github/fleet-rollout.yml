# For the repository that holds fleet.yml. The secret FORGE_TOKEN must be able to push branches,
# change workflows and open pull requests: a push made with GITHUB_TOKEN would start no checks.
name: Fleet rollout

on:
  schedule:
    - cron: "17 6 * * 1-5"
  workflow_dispatch:

permissions:
  contents: read

concurrency: fleet-rollout

jobs:
  rollout:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      KEELWAY_SOURCE: PLATFORM_SOURCE
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        run: |
          python -m venv .venv
          .venv/bin/pip install "keelway @ $KEELWAY_SOURCE"
      - name: Open and update the pull requests
        run: .venv/bin/keelway fleet upgrade
        env:
          FORGE_TOKEN: ${{ secrets.FORGE_TOKEN }}
      - name: Report
        if: ${{ !cancelled() }}
        run: .venv/bin/keelway fleet report --output fleet-report.html
        env:
          FORGE_TOKEN: ${{ secrets.FORGE_TOKEN }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: fleet-report
          path: fleet-report.html
