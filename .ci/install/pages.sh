#!/usr/bin/env bash
# Chromium, which opens our pages and those of Kedro-Viz. Playwright is in the group `services`.
set -euo pipefail

command -v chromium >/dev/null ||
    flock /tmp/apt.lock sh -c 'apt-get update -qq &&
        apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core >/dev/null'
