#!/usr/bin/env bash
# Makes sure that Chromium is on PATH, and installs Playwright, which drives it, under DIR/chromium.
set -euo pipefail
prefix=$(realpath -m "${1:?usage: chromium.sh DIR}")/chromium

if ! command -v chromium >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium fonts-dejavu-core
fi
if [ ! -e "$prefix/installed" ]; then
  python3 -m pip install --quiet --upgrade --target "$prefix" 'playwright>=1.60,<2'
  touch "$prefix/installed"
fi
chromium --version
