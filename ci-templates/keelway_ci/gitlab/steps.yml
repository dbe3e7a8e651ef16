# The platform's checks, as an include. Upgrades update it; put your own jobs in .gitlab-ci.yml.
spec:
  inputs:
    path:
      description: The project's folder in the repository.
      default: .
    python-version:
      default: "3.12"
    job:
      description: The job's name. Each project in a repository needs its own.
      default: keelway
    stage:
      default: test
---
"$[[ inputs.job ]]":
  stage: $[[ inputs.stage ]]
  image: python:$[[ inputs.python-version ]]
  timeout: 30m
  interruptible: true
  variables:
    KEELWAY_SOURCE: PLATFORM_SOURCE
    DO_NOT_TRACK: "1"
  before_script:
    - cd "$[[ inputs.path ]]"
    - python -m venv .venv
    - . .venv/bin/activate
    - pip install --quiet uv
    - if [ -f requirements.txt ]; then uv pip install -r requirements.txt; fi
    - uv pip install -e ".[dev]" pytest ruff
    - uv pip show --quiet keelway || uv pip install "keelway @ $KEELWAY_SOURCE"
    - uv pip show --quiet kedro || keelway compat enable
  script:
    - keelway check --deep --report gitlab=keelway-reports/gate.json
    - ruff check .
    - pytest --junitxml keelway-reports/tests.xml
    - keelway graph --format html --output keelway-reports/graph.html
  artifacts:
    when: always
    paths:
      - $[[ inputs.path ]]/keelway-reports
    reports:
      codequality: $[[ inputs.path ]]/keelway-reports/gate.json
      junit: $[[ inputs.path ]]/keelway-reports/tests.xml
