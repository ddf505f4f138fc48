#!/usr/bin/env bash
# Installs a Hindsight server, with PostgreSQL and an embedding model, under DIR/hindsight. Needs micromamba.
set -euo pipefail
prefix=$(realpath -m "${1:?usage: hindsight.sh DIR}")/hindsight
shared=${KIBITZER_LAB_SHARED:-$(dirname "$0")/../../../shared}

# The installer writes this file last.
[ -e "$prefix/.env" ] || bash "$shared/hindsight/server.sh" install "$prefix"
