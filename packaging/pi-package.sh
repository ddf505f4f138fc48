#!/usr/bin/env bash
# Assembles DIR/pi-kibitzer from the extension and skills that the binary embeds, and prints its path.
#
#   pi-package.sh DIR
set -euo pipefail

[ $# -eq 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$repo/Cargo.toml")
package=$1/pi-kibitzer

rm -rf "$package"
mkdir -p "$package/extensions"
sed "s/\"0.0.0\"/\"$version\"/" "$repo/packaging/pi/package.json" >"$package/package.json"
cp "$repo/shims/pi.ts" "$package/extensions/kibitzer.ts"
cp -R "$repo/assets/skills" "$repo/packaging/pi/README.md" "$repo/LICENSE" "$package/"
cd "$package" && pwd
