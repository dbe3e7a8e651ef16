#!/usr/bin/env bash
# Three environments: real Kedro, to compare with; Keelway beside Kedro and its main plugins; and
# both beside the libraries that kedro-datasets' classes need.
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
# kedro-boot imports importlib-metadata without declaring it.
install kedro-plugins "${kedro[@]}" kedro-airflow kedro-boot kedro-dagster kedro-mlflow kedro-viz \
    importlib-metadata --editable "${repository}[notebooks]" pip
install kedro-datasets kedro==1.7.0 kedro-datasets --editable "$repository" \
    --requirement "$repository/tests/services/compat/dataset-libraries.txt"
