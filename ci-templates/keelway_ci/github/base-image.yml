# Rebuilds the base image weekly, for the fixes in the image below it. Set the variables
# KEELWAY_IMAGE (REGISTRY/keelway-base:VERSION) and REGISTRY_USER, and the secret REGISTRY_PASSWORD.
name: Base image

on:
  schedule:
    - cron: "41 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: base-image

jobs:
  rebuild:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      KEELWAY_SOURCE: PLATFORM_SOURCE
      KEELWAY_IMAGE: ${{ vars.KEELWAY_IMAGE }}
      KEELWAY_POLICY: ${{ vars.KEELWAY_POLICY }}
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
      - name: Build and verify
        run: |
          .venv/bin/keelway image build --tag "$KEELWAY_IMAGE"
          .venv/bin/keelway image verify "$KEELWAY_IMAGE"
      - name: Push
        run: |
          printenv REGISTRY_PASSWORD |
            docker login --username "$REGISTRY_USER" --password-stdin "${KEELWAY_IMAGE%%/*}"
          docker push "$KEELWAY_IMAGE"
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
