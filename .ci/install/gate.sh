#!/usr/bin/env bash
# The programs that lint and run the CI templates and the pre-commit hooks.
set -euo pipefail

runners="$KEELWAY_TEST_TOOLS/ci-runners"
if [ ! -x "$runners/bin/act" ]; then
    micromamba create --quiet --yes --prefix "$runners" --channel conda-forge \
        act actionlint shellcheck nodejs=22 rsync
fi
if [ ! -x "$runners/bin/gitlab-ci-local" ]; then
    PATH="$runners/bin:$PATH" npm install --silent --global --prefix "$runners" gitlab-ci-local
fi

checkers="$KEELWAY_TEST_TOOLS/ci-checkers"
if [ ! -x "$checkers/bin/check-jsonschema" ]; then
    uv venv --quiet --allow-existing "$checkers"
    uv pip install --quiet --python "$checkers" check-jsonschema pre-commit
fi
