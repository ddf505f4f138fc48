#!/bin/bash
# embedding.sh DIR: the embedding model in DIR/embedding, and in DIR/embedding-reference a Python with the libraries
# that our tokenizer, vectors and speed are compared with.
set -euo pipefail
model=$1/embedding reference=$1/embedding-reference
base=https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9

mkdir -p "$model"
for file in onnx/model_quantized.onnx vocab.txt tokenizer.json; do
    target=$model/${file##*/}
    if [ ! -e "$target" ]; then
        curl --fail --silent --show-error --location --retry 3 --output "$target.part" "$base/$file"
        mv "$target.part" "$target"
    fi
done

if ! "$reference/bin/python" -c 'import onnxruntime, tokenizers' 2>/dev/null; then
    python3 -m venv "$reference"
    "$reference/bin/pip" install --quiet 'onnxruntime==1.32.*' 'tokenizers==0.22.*'
fi
