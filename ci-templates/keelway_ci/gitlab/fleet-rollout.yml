# For the repository that holds fleet.yml. Include this file in .gitlab-ci.yml, add a pipeline
# schedule, and set FORGE_TOKEN as a masked, protected variable.
fleet-rollout:
  image: python:3.12
  timeout: 2h
  resource_group: fleet-rollout
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    KEELWAY_SOURCE: PLATFORM_SOURCE
  script:
    - python -m venv .venv
    - .venv/bin/pip install "keelway @ $KEELWAY_SOURCE"
    - .venv/bin/keelway fleet upgrade
  after_script:
    - .venv/bin/keelway fleet report --output fleet-report.html
  artifacts:
    when: always
    paths:
      - fleet-report.html
