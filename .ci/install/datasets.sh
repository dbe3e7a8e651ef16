#!/usr/bin/env bash
# PostgreSQL, which the SQL datasets are tested against.
set -euo pipefail

if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    flock /tmp/apt.lock sh -c 'apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends postgresql'
fi
