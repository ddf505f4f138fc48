"""Writes a GGUF model of under 1 MB that answers everything with one tool call.

A real llama.cpp server then does its own validation, templating, sampling and tool-call parsing, with a known result.
The one layer is all zeros, so each token depends only on the token before it.
"""

import json
import struct

WIDTH = 32
ALIGNMENT = 32
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, BYTE = 1, 2, 3, 4, 6
UINT32, INT32, FLOAT32, BOOL, STRING, ARRAY = 4, 5, 6, 7, 8, 9

TEMPLATE = """\
{%- if tools %}{{ '<|im_start|>system\\nTools:\\n' + tools | tojson + '<|im_end|>\\n' }}{% endif %}
{%- for message in messages %}
{{- '<|im_start|>' + message.role + '\\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}
{{- call.function.arguments | tojson + '}\\n</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""


def encode(value):
    """The GGUF type and bytes of a metadata value."""
    if isinstance(value, list):
        items = [encode(item) for item in value]
        kind = INT32 if items[0][0] == UINT32 else items[0][0]
        return ARRAY, struct.pack("<IQ", kind, len(items)) + b"".join(data for _, data in items)
    if isinstance(value, str):
        return STRING, struct.pack("<Q", len(value.encode())) + value.encode()
    kind, layout = {bool: (BOOL, "<?"), int: (UINT32, "<I"), float: (FLOAT32, "<f")}[type(value)]
    return kind, struct.pack(layout, value)


def gguf(metadata, tensors):
    """`tensors` maps a name to its rows. Each row fills a whole number of aligned blocks."""
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata))
    for key, value in metadata.items():
        kind, data = encode(value)
        head += encode(key)[1] + struct.pack("<I", kind) + data
    weights = b""
    for name, rows in tensors.items():
        head += encode(f"{name}.weight")[1] + struct.pack("<IQQIQ", 2, WIDTH, len(rows), 0, len(weights))
        weights += b"".join(struct.pack(f"<{WIDTH}f", *row) for row in rows)
    return head + bytes(-len(head) % ALIGNMENT) + weights


def write(path, tool, arguments):
    answer = ["<tool_call>", f"\n{json.dumps({'name': tool, 'arguments': arguments})}\n", "</tool_call>", "<|im_end|>"]
    vocabulary = {"<unk>": UNKNOWN, "<|im_start|>": CONTROL, "▁": NORMAL}
    vocabulary |= {f"<0x{byte:02X}>": BYTE for byte in range(256)}
    vocabulary |= dict(zip(answer, [USER_DEFINED, NORMAL, USER_DEFINED, CONTROL], strict=True))
    tokens = list(vocabulary)
    step = {token: number for number, token in enumerate(answer)}

    def axis(number, size):
        return [size * (column == number) for column in range(WIDTH)]

    # A token of the answer points at the next one, and any other token at the first.
    tensors = {
        "token_embd": [axis(step.get(token, -1) + 1, 1.0) for token in tokens],
        "output": [axis(step.get(token), 20.0) for token in tokens],
    }
    tensors |= {name: [[1.0] * WIDTH] for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = [[0.0] * WIDTH] * WIDTH
    metadata = {
        "general.architecture": "llama",
        "llama.context_length": 32768,
        "llama.embedding_length": WIDTH,
        "llama.feed_forward_length": WIDTH,
        "llama.block_count": 1,
        "llama.attention.head_count": 1,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": list(vocabulary.values()),
        "tokenizer.ggml.eos_token_id": tokens.index("<|im_end|>"),
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.ggml.add_space_prefix": False,
        "tokenizer.chat_template": TEMPLATE,
    }
    path.write_bytes(gguf(metadata, tensors))
