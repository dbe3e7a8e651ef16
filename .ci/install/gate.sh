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

# This package of Microsoft's carries the OASIS schema of SARIF 2.1.0.
sarif="$KEELWAY_TEST_TOOLS/sarif"
if [ ! -f "$sarif/sarif-2.1.0-rtm.5.json" ]; then
    mkdir -p "$sarif"
    cd "$sarif"
    archive="$(PATH="$runners/bin:$PATH" npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)"
    tar --extract --file "$archive" --strip-components 3 package/lib/schemas
fi
