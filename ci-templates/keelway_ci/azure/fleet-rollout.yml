# For the repository that holds fleet.yml. Make a pipeline from this file, and give it the secret
# variable FORGE_TOKEN.
trigger: none
pr: none

schedules:
  - cron: "17 6 * * 1-5"
    branches:
      include: [main, master]
    always: "true"

pool:
  vmImage: ubuntu-latest

variables:
  KEELWAY_SOURCE: PLATFORM_SOURCE

steps:
  - checkout: self
    persistCredentials: "false"
  - task: UsePythonVersion@0
    inputs:
      versionSpec: "3.12"
  - bash: python -m venv .venv && .venv/bin/pip install "keelway @ $KEELWAY_SOURCE"
    displayName: Install
  - bash: .venv/bin/keelway fleet upgrade
    displayName: Open and update the pull requests
    env:
      FORGE_TOKEN: $(FORGE_TOKEN)
  - bash: .venv/bin/keelway fleet report --output fleet-report.html
    displayName: Report
    condition: succeededOrFailed()
    env:
      FORGE_TOKEN: $(FORGE_TOKEN)
  - publish: fleet-report.html
    artifact: fleet-report
    condition: succeededOrFailed()
