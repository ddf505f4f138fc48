#!/usr/bin/env bash
# Packs a release archive for this platform, with its checksum, and prints its path.
#
#   archive.sh DIR [BINARY]     Without BINARY, builds one in release mode.
set -euo pipefail

[ $# -ge 1 ] || { echo "usage: $0 DIR [BINARY]" >&2; exit 2; }
repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
binary=${2-}
if [ -z "$binary" ]; then
  cargo build --release --locked --manifest-path "$repo/Cargo.toml" --target-dir "$repo/target"
  binary=$repo/target/release/kibitzer
fi
version=$("$binary" --version)
name=kibitzer-${version##* }-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
# The layout of a prefix such as ~/.local, so that unpacking is installing.
root=$stage/$name share=$stage/$name/share
mkdir -p "$root/bin" "$share"/{man/man1,doc/kibitzer,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
install -m 755 "$binary" "$root/bin/kibitzer"
"$binary" man >"$share/man/man1/kibitzer.1"
"$binary" completions bash >"$share/bash-completion/completions/kibitzer"
"$binary" completions zsh >"$share/zsh/site-functions/_kibitzer"
"$binary" completions fish >"$share/fish/vendor_completions.d/kibitzer.fish"
cp -R "$repo/LICENSE" "$repo/README.md" "$repo/docs" "$share/doc/kibitzer/"

mkdir -p "$1"
cd "$1"
COPYFILE_DISABLE=1 tar -czf "$name.tar.gz" -C "$stage" "$name"
if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
"${sum[@]}" "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$PWD/$name.tar.gz"
