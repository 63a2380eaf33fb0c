#!/usr/bin/env bash
# Installs Temporal's command, PostgreSQL and pgvector into a folder, whose bin/ is for PILOTHOUSE_SERVERS to name.
# It needs micromamba. As root, choose a folder that the user "nobody" can reach: PostgreSQL runs as that user.
set -euo pipefail
mkdir -p "${1:?usage: install.sh FOLDER}"
folder=$(cd "$1" && pwd)

if ! [ -x "$folder/bin/temporal" ]; then
  rmdir "$folder"
  micromamba create --yes --quiet --prefix "$folder" --channel conda-forge temporalio-cli postgresql=18 pgvector docker-compose
fi
