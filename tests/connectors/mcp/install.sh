#!/usr/bin/env bash
# Installs MCP servers, the conformance suite and the AG-UI client into a folder, for PILOTHOUSE_TEST_MCP to name.
# It needs npm, Python, and either Node 22 or micromamba.
set -euo pipefail
mkdir -p "${1:?usage: install.sh FOLDER}"
folder=$(cd "$1" && pwd)

export PATH="$folder/node/bin:$PATH"
if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
  micromamba create --yes --quiet --prefix "$folder/node" --channel conda-forge nodejs=22
  hash -r
fi
npm install --prefix "$folder" --no-audit --no-fund --ignore-scripts --loglevel error \
  @ag-ui/client@1.0.5 \
  @modelcontextprotocol/conformance@0.1.16 \
  @modelcontextprotocol/server-everything@2026.8.31 \
  @modelcontextprotocol/server-filesystem@2026.8.31

"${PYTHON:-python3}" -m venv "$folder/v1"
"$folder/v1/bin/python" -m pip install --quiet --disable-pip-version-check mcp==1.30.0
