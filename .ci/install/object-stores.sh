#!/usr/bin/env bash
# Azurite, which stands for Azure's blob storage. tenants.sh installs MinIO.
set -euo pipefail

azurite="$KEELWAY_TEST_TOOLS/azurite"
if [ ! -x "$azurite/bin/node" ]; then
    micromamba create --quiet --yes --prefix "$azurite" --channel conda-forge nodejs=22
fi
if [ ! -x "$azurite/bin/azurite-blob" ]; then
    PATH="$azurite/bin:$PATH" npm install --silent --global --prefix "$azurite" azurite@3.35
fi
