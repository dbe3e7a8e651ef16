# The platform's checks, as a template. Upgrades update it; put your own jobs in azure-pipelines.yml.
parameters:
  - name: path
    displayName: The project's folder in the repository
    type: string
    default: .
  - name: pythonVersion
    type: string
    default: "3.12"
  - name: job
    displayName: The job's name. Each project in a repository needs its own
    type: string
    default: keelway

jobs:
  - job: ${{ parameters.job }}
    pool:
      vmImage: ubuntu-latest
    timeoutInMinutes: "30"
    variables:
      KEELWAY_SOURCE: PLATFORM_SOURCE
      DO_NOT_TRACK: "1"
    steps:
      - checkout: self
        persistCredentials: "false"
      - task: UsePythonVersion@0
        inputs:
          versionSpec: ${{ parameters.pythonVersion }}
      - bash: |
          set -e
          python -m venv .venv
          . .venv/bin/activate
          echo "##vso[task.prependpath]$PWD/.venv/bin"
          pip install --quiet uv
          if [ -f requirements.txt ]; then uv pip install -r requirements.txt; fi
          uv pip install -e ".[dev]" pytest ruff
          uv pip show --quiet keelway || uv pip install "keelway @ $KEELWAY_SOURCE"
          uv pip show --quiet kedro || keelway compat enable
        displayName: Install
        workingDirectory: ${{ parameters.path }}
      - bash: >-
          keelway check --deep
          --report junit=keelway-reports/gate.xml
          --report sarif=keelway-reports/gate.sarif
        displayName: Policy gate
        workingDirectory: ${{ parameters.path }}
      - bash: ruff check .
        displayName: Lint
        workingDirectory: ${{ parameters.path }}
      - bash: pytest --junitxml keelway-reports/tests.xml
        displayName: Test
        workingDirectory: ${{ parameters.path }}
      - bash: keelway graph --format html --output keelway-reports/graph.html
        displayName: Draw the pipelines
        workingDirectory: ${{ parameters.path }}
      - task: PublishTestResults@2
        condition: succeededOrFailed()
        inputs:
          testResultsFormat: JUnit
          testResultsFiles: ${{ parameters.path }}/keelway-reports/*.xml
      - publish: ${{ parameters.path }}/keelway-reports
        artifact: ${{ parameters.job }}-reports
        condition: succeededOrFailed()
