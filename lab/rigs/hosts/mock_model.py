#!/usr/bin/env python3
"""A scripted model server, for testing against real coding-agent hosts offline.

Speaks Anthropic Messages, OpenAI Chat Completions, OpenAI Responses and Gemini (streamed or
not), plays a JSON script, and logs every request as one JSON line. Standard library only.

A script is a list of replies, or {"replies": [...], "side": [...]}. A reply may combine:

  "text":   "..."                        assistant text
  "shell":  "cmd" or ["cmd", ...]        call(s) to whichever shell tool the request offers
  "tool":   {"name": N, "input": {...}}  a call to the offered tool whose name is, or ends in, N
  "usage":  {"input": 1000, "cache_read": 0, "output": 20}     ("input" excludes "cache_read")
  "stop":   "refusal"                    the API's own form of a safety stop
  "error":  413, or {"status": 413, "message": "...", "type": "..."}, or "overflow"
  "delay":  seconds to wait before answering
  "repeat": how many requests this reply answers (default 1; hosts retry errors)

Only agent turns use up replies. Side requests (titles, compaction summaries, anything that
offers no tools) get the first "side" reply whose "match" text occurs in the request, or a stub.

Log line: {"n", "api", "kind": "turn"|"side"|"other", "path", "model", "reply", "body"}.
`mock_model.py --show requests.jsonl` prints the conversations that the model saw.
"""

import argparse
import gzip
import json
import os
import re
import signal
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SHELL_TOOLS = (
    "Bash",
    "bash",
    "_bash",
    "exec_command",
    "shell_command",
    "shell",
    "run_shell_command",
    "run_terminal_command",
)
# Some hosts offer their tools in a request for a summary too; its last message gives it away.
COMPACTION = re.compile(
    "create a detailed summary of|CONTEXT CHECKPOINT COMPACTION|You MUST summarize the conversation above"
    "|ultra-short dashboard line"
)
SIDE_STUB = {"text": "Mock summary of the conversation so far."}
# Qwen Code and OpenCode 2 take a summary only in the form that they ask for.
FORMED_STUBS = [
    {
        "match": "produce the <state_snapshot> XML",
        "text": f"<state_snapshot>{SIDE_STUB['text']}</state_snapshot>",
        "usage": {"input": 1_000_000},  # it takes this for the size of what was summarised
    },
    {"match": "You MUST summarize the conversation above", "text": f"## Objective\n- {SIDE_STUB['text']}"},
]
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
OVERFLOW = {
    "anthropic": "prompt is too long: 250000 tokens > 200000 maximum",
    "chat": "This model's maximum context length is 200000 tokens. Your input has 250000 tokens.",
    "responses": "Your input exceeds the context window of this model.",
    "gemini": "The input token count (250000) exceeds the maximum number of tokens allowed.",
}


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:20]


def api_of(path):
    path = path.split("?")[0]
    for suffix, api in (
        ("/messages", "anthropic"),
        ("/chat/completions", "chat"),
        ("/responses", "responses"),
        ("enerateContent", "gemini"),
    ):
        if path.endswith(suffix):
            return api
    return None


def messages_of(body):
    found = body.get("messages") or body.get("input") or body.get("contents") or []
    return [{"role": "user", "content": found}] if isinstance(found, str) else found


def offered_tools(body):
    """Map each offered tool's name to (parameter schema, namespace)."""
    tools = {}

    def add(entries, namespace=None):
        for tool in entries or []:
            if "functionDeclarations" in tool:
                add(tool["functionDeclarations"])
            elif tool.get("type") == "namespace":
                add(tool.get("tools"), tool["name"])
            else:
                tool = tool.get("function", tool)
                schema = next(
                    (tool[key] for key in ("input_schema", "parameters", "parametersJsonSchema") if tool.get(key)), {}
                )
                if "name" in tool:
                    tools[tool["name"]] = (schema, namespace)

    add(body.get("tools"))
    for item in messages_of(body):  # Codex may declare tools inside the input
        add(item.get("tools"))
    return tools


def is_agent_turn(body):
    wants_json = body.get("text", {}).get("format", {}).get("type") == "json_schema"  # a title
    compacting = COMPACTION.search(json.dumps(messages_of(body)[-2:]))
    tools_off = body.get("tool_choice") in ("none", {"type": "none"})
    titling = list(offered_tools(body)) == ["session_title"]
    return bool(offered_tools(body)) and not (wants_json or titling or compacting or tools_off)


def tool_calls(reply, tools):
    """Turn a reply's "shell" and "tool" into [(name, arguments, namespace)]."""
    calls = []
    commands = reply.get("shell", [])
    for command in [commands] if isinstance(commands, str) else commands:
        name = next((name for name in SHELL_TOOLS if name in tools), None)
        if name:
            schema, namespace = tools[name]
            fields = schema.get("properties", {})
            key = "cmd" if "cmd" in fields else "command"
            as_argv = fields.get(key, {}).get("type") == "array"
            arguments = {key: ["bash", "-c", command] if as_argv else command}
            for required in schema.get("required", []):
                arguments.setdefault(required, "Run a command")
            calls.append((name, arguments, namespace))
        elif "exec" in tools:  # Codex "code mode": one tool, which runs JavaScript
            code = "text(await tools.exec_command({}))".format(json.dumps({"cmd": command}))
            calls.append(("exec", code, tools["exec"][1]))
        else:
            raise LookupError(f"no shell tool among {sorted(tools)}")
    if "tool" in reply:
        wanted = reply["tool"]["name"]
        name = wanted if wanted in tools else next((n for n in tools if n.endswith(wanted)), wanted)
        calls.append((name, reply["tool"].get("input", {}), tools.get(name, ({}, None))[1]))
    return calls


class Answer:
    """One reply. Each API method returns (non-streamed body, [(event name, data)])."""

    def __init__(self, reply, tools, model):
        usage = reply.get("usage", {})
        self.model = model
        self.text = reply.get("text", "")
        self.calls = tool_calls(reply, tools)
        self.refused = reply.get("stop") == "refusal"
        self.fresh = usage.get("input", 1000)
        self.cached = usage.get("cache_read", 0)
        self.output = usage.get("output", 20)
        self.prompt = self.fresh + self.cached
        self.total = self.prompt + self.output

    def anthropic(self):
        blocks = [{"type": "text", "text": self.text}] if self.text else []
        blocks += [
            {"type": "tool_use", "id": new_id("toolu_"), "name": name, "input": arguments}
            for name, arguments, _ in self.calls
        ]
        stop = {
            "stop_reason": "refusal" if self.refused else "tool_use" if self.calls else "end_turn",
            "stop_sequence": None,
        }
        if self.refused:
            stop["stop_details"] = {"type": "refusal", "category": None, "explanation": None}
        usage = {
            "input_tokens": self.fresh,
            "cache_read_input_tokens": self.cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": self.output,
        }
        head = {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": usage,
        }
        events = [{"type": "message_start", "message": head}]
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = {**block, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events += [
                {"type": "content_block_start", "index": index, "content_block": start},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
        return {**head, **stop, "content": blocks}, [(e["type"], e) for e in events]

    def chat(self):
        message = {"role": "assistant", "content": self.text or None}
        if self.calls:
            message["tool_calls"] = [
                {
                    "index": index,
                    "id": new_id("call_"),
                    "type": "function",
                    "function": {"name": name, "arguments": json.dumps(arguments)},
                }
                for index, (name, arguments, _) in enumerate(self.calls)
            ]
        finish = "content_filter" if self.refused else "tool_calls" if self.calls else "stop"
        usage = {
            "prompt_tokens": self.prompt,
            "completion_tokens": self.output,
            "total_tokens": self.total,
            "prompt_tokens_details": {"cached_tokens": self.cached},
        }
        head = {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": self.model,
        }
        chunks = [
            {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
            {**head, "choices": [], "usage": usage},
            "[DONE]",
        ]
        whole = {
            **head,
            "object": "chat.completion",
            "usage": usage,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        }
        return whole, [(None, chunk) for chunk in chunks]

    def responses(self):
        items = []
        if self.text:
            items.append(
                {
                    "type": "message",
                    "id": new_id("msg_"),
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": self.text, "annotations": []}],
                }
            )
        for name, arguments, namespace in self.calls:
            item = {"id": new_id("fc_"), "call_id": new_id("call_"), "name": name}
            if isinstance(arguments, str):
                item.update(type="custom_tool_call", input=arguments)
            else:
                item.update(type="function_call", arguments=json.dumps(arguments))
            items.append({**item, "namespace": namespace} if namespace else item)
        head = {
            "id": new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "model": self.model,
            "status": "in_progress",
            "output": [],
        }
        events = [{"type": "response.created", "response": head}]
        for index, item in enumerate(items):
            item["status"] = "completed"
            at = {"output_index": index, "item_id": item["id"]}
            empty = {key: type(item[key])() for key in ("content", "arguments", "input") if key in item}
            events.append(
                {"type": "response.output_item.added", **at, "item": {**item, **empty, "status": "in_progress"}}
            )
            if item["type"] == "message":
                events += [
                    {
                        "type": "response.content_part.added",
                        **at,
                        "content_index": 0,
                        "part": {**item["content"][0], "text": ""},
                    },
                    {"type": "response.output_text.delta", **at, "content_index": 0, "delta": self.text},
                ]
            elif item["type"] == "function_call":
                events.append({"type": "response.function_call_arguments.delta", **at, "delta": item["arguments"]})
            events.append({"type": "response.output_item.done", **at, "item": item})
        whole = {
            **head,
            "status": "completed",
            "output": items,
            "usage": {
                "input_tokens": self.prompt,
                "input_tokens_details": {"cached_tokens": self.cached},
                "output_tokens": self.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": self.total,
            },
        }
        if self.refused:
            whole.update(status="incomplete", incomplete_details={"reason": "content_filter"})
        events.append({"type": "response." + whole["status"], "response": whole})
        return whole, [(e["type"], {**e, "sequence_number": n}) for n, e in enumerate(events)]

    def gemini(self):
        parts = [{"text": self.text}] if self.text else []
        parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments, _ in self.calls]
        whole = {
            "responseId": new_id(""),
            "modelVersion": self.model,
            "candidates": [
                {
                    "index": 0,
                    "content": {"role": "model", "parts": parts},
                    "finishReason": "SAFETY" if self.refused else "STOP",
                }
            ],
            "usageMetadata": {
                "promptTokenCount": self.prompt,
                "totalTokenCount": self.total,
                "cachedContentTokenCount": self.cached,
                "candidatesTokenCount": self.output,
            },
        }
        return whole, [(None, whole)]


def error_response(api, error):
    if error == "overflow":
        error = {"status": 400, "message": OVERFLOW[api], "code": "context_length_exceeded"}
    elif isinstance(error, int):
        error = {"status": error}
    status = error["status"]
    kind = error.get("type", ERROR_TYPES.get(status, "api_error"))
    message = error.get("message", "Request exceeds the maximum size" if status == 413 else kind)
    if api == "anthropic":
        return status, {"type": "error", "error": {"type": kind, "message": message}}
    if api == "gemini":
        return status, {"error": {"code": status, "message": message, "status": kind.upper()}}
    return status, {"error": {"type": kind, "code": error.get("code", kind), "message": message}}


class Player:
    """Chooses the reply to each request, and keeps the log."""

    def __init__(self, script, log):
        if isinstance(script, list):
            script = {"replies": script}
        self.replies = [r for r in script.get("replies", []) for _ in range(r.get("repeat", 1))]
        self.side = script.get("side", []) + FORMED_STUBS
        self.log, self.count, self.lock = log, 0, threading.Lock()

    def play(self, api, path, model, body):
        with self.lock:
            if api is None:
                kind, reply = "other", None
            elif is_agent_turn(body):
                kind = "turn"
                reply = self.replies.pop(0) if self.replies else {"text": "(script exhausted)"}
            else:
                kind, text = "side", json.dumps(body, ensure_ascii=False)
                reply = next((r for r in self.side if r.get("match", "") in text), SIDE_STUB)
            self.count += 1
            record = {
                "n": self.count,
                "api": api,
                "kind": kind,
                "path": path,
                "model": model,
                "reply": reply,
                "body": body,
            }
            self.log.write(json.dumps(record, ensure_ascii=False) + "\n")
            self.log.flush()
            return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def send(self, status, payload, content_type="application/json"):
        data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            data = b""
            while size := int(self.rfile.readline().split(b";")[0], 16):
                data += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        else:
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            data = gzip.decompress(data)
        return json.loads(data) if data else {}

    def do_GET(self):
        self.server.player.play(None, self.path, None, None)
        self.send(404, {"error": {"message": "not served by the mock"}})

    do_HEAD = do_GET

    def do_POST(self):
        api = api_of(self.path)
        try:
            body = self.read_body()
        except (ValueError, OSError) as problem:
            return self.send(*error_response(api, {"status": 400, "message": f"mock: {problem}"}))
        in_path = re.search(r"/models/([^:]+):", self.path)
        model = in_path.group(1) if in_path else body.get("model")
        reply = self.server.player.play(api, self.path, model, body)
        if api is None:
            if re.search("count_?tokens", self.path, re.IGNORECASE):
                tokens = len(json.dumps(body)) // 4
                return self.send(200, {"input_tokens": tokens, "totalTokens": tokens})
            return self.send(404, {"error": {"message": "not served by the mock"}})
        time.sleep(reply.get("delay", 0))
        if "error" in reply:
            return self.send(*error_response(api, reply["error"]))
        try:
            whole, events = getattr(Answer(reply, offered_tools(body), model), api)()
        except LookupError as problem:
            return self.send(*error_response(api, {"status": 400, "message": f"mock: {problem}"}))
        if not (body.get("stream") or ":stream" in self.path):
            return self.send(200, whole)
        self.send(
            200,
            "".join(
                (f"event: {name}\n" if name else "")
                + f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
                for name, data in events
            ),
            "text/event-stream",
        )


class Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # hosts hang up when they exit
            super().handle_error(request, client_address)


def show(path, width):
    """Print each logged conversation, one line per content block."""
    with open(path, encoding="utf-8") as log:
        for record in map(json.loads, log):
            print("#{n} {kind} {path} {model} -> {reply}".format(**record))
            for message in messages_of(record["body"] or {}):
                content = message.get("content", message.get("parts", [message]))
                blocks = content if isinstance(content, list) else [content]
                for block in (blocks + message.get("tool_calls", [])) or ["(empty)"]:
                    text = block.get("text", block) if isinstance(block, dict) else block
                    text = json.dumps(text, ensure_ascii=False)
                    if len(text) > width:
                        text = text[: width // 2] + " … " + text[-width // 2 :]
                    print(f"  {message.get('role', message.get('type'))}: {text}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--script", help="JSON script of replies")
    parser.add_argument("--log", default="requests.jsonl", help="request log (overwritten)")
    parser.add_argument("--port", type=int, default=0, help="loopback port (default: any)")
    parser.add_argument("--port-file", help="receives the port once the server is listening")
    parser.add_argument("--show", metavar="LOG", help="print a request log instead of serving")
    parser.add_argument("--width", type=int, default=200, help="line width for --show")
    args = parser.parse_args()
    if args.show:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # stay quiet under `| head`
        return show(args.show, args.width)
    if not args.script:
        parser.error("--script or --show is required")
    with open(args.script, encoding="utf-8") as script:
        player = Player(json.load(script), open(args.log, "w", encoding="utf-8"))  # noqa: SIM115 (open until exit)
    server = Server(("127.0.0.1", args.port), Handler)
    server.player = player
    if args.port_file:
        with open(args.port_file + ".tmp", "w") as out:
            out.write(str(server.server_port))
        os.replace(args.port_file + ".tmp", args.port_file)
    else:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
