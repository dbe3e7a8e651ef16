#!/usr/bin/env bash
# Java for Spark, Airflow in an environment of its own, and the API server of Kubernetes.
set -euo pipefail

if ! command -v java >/dev/null; then
    flock /tmp/apt.lock sh -c \
        'apt-get update -qq && apt-get install -qq --yes --no-install-recommends default-jre-headless'
fi

if [ ! -x "$KEELWAY_TEST_TOOLS/airflow/bin/airflow" ]; then
    uv venv --quiet --clear "$KEELWAY_TEST_TOOLS/airflow"
    uv pip install --quiet --python "$KEELWAY_TEST_TOOLS/airflow/bin/python" \
        'apache-airflow>=3.3,<4' apache-airflow-providers-cncf-kubernetes
fi

if [ ! -x "$KEELWAY_TEST_TOOLS/kubernetes/bin/kube-apiserver" ]; then
    micromamba create --quiet --yes --prefix "$KEELWAY_TEST_TOOLS/kubernetes" --channel conda-forge \
        kubernetes-server kubernetes-client etcd
fi
