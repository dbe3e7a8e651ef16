# Rebuilds the base image weekly, for the fixes in the image below it. Make a pipeline from this file,
# with the variables KEELWAY_IMAGE (REGISTRY/keelway-base:VERSION), REGISTRY_USER and, as a secret,
# REGISTRY_PASSWORD.
trigger: none
pr: none

schedules:
  - cron: "41 4 * * 1"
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
  - bash: |
      set -e
      .venv/bin/keelway image build --tag "$KEELWAY_IMAGE"
      .venv/bin/keelway image verify "$KEELWAY_IMAGE"
    displayName: Build and verify
  - bash: |
      set -e
      printenv REGISTRY_PASSWORD |
        docker login --username "$REGISTRY_USER" --password-stdin "${KEELWAY_IMAGE%%/*}"
      docker push "$KEELWAY_IMAGE"
    displayName: Push
    env:
      REGISTRY_PASSWORD: $(REGISTRY_PASSWORD)
