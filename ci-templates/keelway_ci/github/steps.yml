# The platform's checks, as a reusable workflow. Upgrades update it; put your own jobs in ci.yml.
name: Keelway

on:
  workflow_call:
    inputs:
      path:
        description: The project's folder in the repository.
        type: string
        default: .
      python-version:
        type: string
        default: "3.12"
      artifact:
        description: The name of the reports. Each project in a repository needs its own.
        type: string
        default: keelway-reports

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: ${{ inputs.path }}
    env:
      KEELWAY_SOURCE: PLATFORM_SOURCE
      KEELWAY_POLICY: ${{ vars.KEELWAY_POLICY }}
      DO_NOT_TRACK: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ inputs.python-version }}
      - name: Install
        run: |
          python -m venv .venv
          . .venv/bin/activate
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
          pip install --quiet uv
          if [ -f requirements.txt ]; then uv pip install -r requirements.txt; fi
          uv pip install -e ".[dev]" pytest ruff
          uv pip show --quiet keelway || uv pip install "keelway @ $KEELWAY_SOURCE"
          uv pip show --quiet kedro || keelway compat enable
      - name: Policy gate
        run: >-
          keelway check --deep --format github
          --report sarif=keelway-reports/gate.sarif
          --report text=keelway-reports/gate.txt
      - name: Lint
        run: ruff check --output-format github .
      - name: Test
        run: pytest --junitxml keelway-reports/tests.xml
      - name: Draw the pipelines
        run: keelway graph --format html --output keelway-reports/graph.html
      - name: Publish the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ inputs.artifact }}
          path: ${{ inputs.path }}/keelway-reports
