name: CI

on:
  push:
    branches: [main, master]
  pull_request:

permissions:
  contents: read

jobs:
  keelway:
    uses: ./.github/workflows/keelway.yml

  # A job of its own, so that the project's code never runs with the right to write.
  code-scanning:
    needs: keelway
    if: ${{ !cancelled() && vars.KEELWAY_CODE_SCANNING == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: keelway-reports
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: gate.sarif
