#!/usr/bin/env bash
# Gitea, the forge that fleet upgrades are tested against, and three locking tools.
set -euo pipefail

if [ ! -x "$KEELWAY_TEST_TOOLS/gitea/bin/gitea" ]; then
    micromamba create --quiet --yes --prefix "$KEELWAY_TEST_TOOLS/gitea" --channel conda-forge gitea
fi

# The tools with which teams lock their requirements, for `--relock`.
lockers="$KEELWAY_TEST_TOOLS/lockers"
uv venv --quiet --allow-existing "$lockers"
uv pip install --quiet --python "$lockers" uv poetry pip-tools
