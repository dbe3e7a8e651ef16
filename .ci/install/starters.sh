#!/usr/bin/env bash
# The tests install Keelway themselves. This fills uv's cache with what they will ask for.
set -euo pipefail

cache_filler="$KEELWAY_TEST_TOOLS/starters"
uv venv --quiet --allow-existing "$cache_filler"
uv pip install --quiet --python "$cache_filler" -r "$(dirname "$0")/../../pyproject.toml" \
    --extra pandas --extra plots --extra pydantic --extra mlflow --extra spark scikit-learn pytest
