#!/usr/bin/env bash
# Two environments: real Kedro, to compare with, and Keelway beside Kedro and its main plugins.
set -euo pipefail

repository=$(cd "$(dirname "$0")/../.." && pwd)
kedro=(kedro==1.7.0 kedro-datasets pandas pyarrow pandera pydantic pytest)

install() {
    local environment=$KEELWAY_TEST_TOOLS/$1
    shift
    [ -x "$environment/bin/python" ] || uv venv --quiet "$environment"
    uv pip install --quiet --python "$environment/bin/python" "$@"
}

# Compiled, or the benchmarks would overstate Kedro's start-up.
install kedro --compile-bytecode "${kedro[@]}" matplotlib openpyxl polars
install kedro-plugins "${kedro[@]}" kedro-airflow kedro-mlflow kedro-viz \
    --editable "${repository}[notebooks]" pip

command -v chromium >/dev/null ||
    flock /tmp/apt.lock sh -c 'apt-get update -qq && apt-get install -qq --yes chromium >/dev/null'
