#!/usr/bin/env bash
# Gitea, the forge that fleet upgrades are tested against.
set -euo pipefail

if [ ! -x "$KEELWAY_TEST_TOOLS/gitea/bin/gitea" ]; then
    micromamba create --quiet --yes --prefix "$KEELWAY_TEST_TOOLS/gitea" --channel conda-forge gitea
fi
