#!/usr/bin/env bash
# Installs llama.cpp's server under DIR/llama. Needs micromamba.
set -euo pipefail
prefix=$(realpath -m "${1:?usage: llama.sh DIR}")/llama
build=9222

if ! compgen -G "$prefix/conda-meta/llama.cpp-$build-*.json" >/dev/null; then
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "llama.cpp=$build=cpu*"
fi
"$prefix/bin/llama-server" --version
