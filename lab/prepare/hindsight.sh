#!/usr/bin/env bash
# Installs a Hindsight server, with PostgreSQL and an embedding model, under DIR/hindsight. Needs micromamba.
set -euo pipefail
prefix=$(realpath -m "${1:?usage: hindsight.sh DIR}")/hindsight

# The installer writes this file last.
[ -e "$prefix/.env" ] || bash "$(dirname "$0")/../rigs/hindsight/server.sh" install "$prefix"
