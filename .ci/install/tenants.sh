#!/usr/bin/env bash
# MinIO, which enforces STS session policies, and Vault.
set -euo pipefail

if [ ! -x "$KEELWAY_TEST_TOOLS/minio/bin/mc" ]; then
    micromamba create --quiet --yes --prefix "$KEELWAY_TEST_TOOLS/minio" --channel conda-forge \
        minio-server minio-client
fi
if [ ! -x "$KEELWAY_TEST_TOOLS/vault/bin/vault" ]; then
    micromamba create --quiet --yes --prefix "$KEELWAY_TEST_TOOLS/vault" --channel conda-forge vault
fi
