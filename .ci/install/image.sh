#!/usr/bin/env bash
# buildah, and a slim Debian with Python that stands in for python:slim where no registry is reached.
set -euo pipefail

if ! command -v buildah >/dev/null || ! command -v mmdebstrap >/dev/null; then
    flock /tmp/apt.lock sh -c 'apt-get update -qq &&
        apt-get install -qq --yes --no-install-recommends buildah mmdebstrap'
fi
base="$KEELWAY_TEST_TOOLS/image/slim.tar"
if [ ! -f "$base" ]; then
    mkdir -p "$KEELWAY_TEST_TOOLS/image"
    mmdebstrap --quiet --variant=apt --include=python3-venv,passwd,libstdc++6 --format=tar \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        bookworm "$base.partial"
    mv "$base.partial" "$base"
fi
