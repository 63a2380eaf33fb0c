#!/usr/bin/env bash
# Installs axe-core, which checks accessibility, into a folder for PILOTHOUSE_TEST_AXE to name. It needs npm.
set -euo pipefail
mkdir -p "${1:?usage: install.sh FOLDER}"
npm install --prefix "$1" --no-audit --no-fund --ignore-scripts --loglevel error axe-core@4.14.1
