#!/usr/bin/env bash
# Installs the agents under DIR/hosts.
set -euo pipefail
"$(dirname "$0")/../rigs/hosts/install.sh" "${1:?usage: hosts.sh DIR}/hosts"
