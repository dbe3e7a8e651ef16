# Rebuilds the base image, for the fixes in the image below it. Include this file in .gitlab-ci.yml,
# add a weekly pipeline schedule, and set the variables KEELWAY_IMAGE (REGISTRY/keelway-base:VERSION),
# REGISTRY_USER and, masked and protected, REGISTRY_PASSWORD.
base-image:
  image: python:3.12
  timeout: 1h
  resource_group: base-image
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    KEELWAY_SOURCE: PLATFORM_SOURCE
    # With these, buildah needs no privileged runner.
    STORAGE_DRIVER: vfs
    BUILDAH_ISOLATION: chroot
  script:
    - apt-get update && apt-get install --yes buildah
    - python -m venv .venv
    - .venv/bin/pip install "keelway @ $KEELWAY_SOURCE"
    - .venv/bin/keelway image build --tag "$KEELWAY_IMAGE"
    - .venv/bin/keelway image verify "$KEELWAY_IMAGE"
    - printenv REGISTRY_PASSWORD |
      buildah login --username "$REGISTRY_USER" --password-stdin "${KEELWAY_IMAGE%%/*}"
    - buildah push "$KEELWAY_IMAGE"
