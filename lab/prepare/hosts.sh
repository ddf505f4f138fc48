#!/usr/bin/env bash
# Installs the six agents under DIR/hosts.
set -euo pipefail
shared=${KIBITZER_LAB_SHARED:-$(dirname "$0")/../../../shared}
"$shared/hosts/install.sh" "${1:?usage: hosts.sh DIR}/hosts"
