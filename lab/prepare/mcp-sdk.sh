#!/usr/bin/env bash
# Installs a Python with the official MCP client SDK under DIR/mcp-sdk.
set -euo pipefail
prefix=${1:?usage: mcp-sdk.sh DIR}/mcp-sdk

if ! "$prefix/bin/python" -c 'import mcp' 2>/dev/null; then
  python3 -m venv "$prefix"
  "$prefix/bin/pip" install --quiet 'mcp==2.4.*'
fi
