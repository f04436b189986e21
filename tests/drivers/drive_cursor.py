#!/usr/bin/env python3
"""Drive Cursor's own local runtime, from `@cursor/sdk`, against a scripted stand-in for its server.

    AGENT_CLI_DIR=tests/tools drive_cursor.py PROJECT SCRIPT [options]

Cursor's agent loop runs on its servers, which send each call to the runtime on the person's machine. The runtime loads
the hooks, runs them around the call, and sends back the result. The stand-in takes the server's place, so no account
is needed. The SDK is not changed in any way.

SCRIPT is a JSON list of steps:

    {"tool": "Shell", "input": {"command": "ls", "working_directory": "src"}}
    {"tool": "Read", "input": {"path": "..."}}
    {"tool": "Write", "input": {"path": "...", "content": "..."}}
    {"tool": "Edit", "input": {"path": "...", "old": "...", "new": "..."}}   a write of the whole file
    {"text": "Done."}                                                        ends the turn

Prints one JSON object: exit_code, timed_out, stderr and calls. Each call has the `result` and the hooks' `context` that
the runtime sent back. A message with which a stop hook starts another turn is an item with `context` alone.

Everything runs in a network namespace that has only loopback, with an environment built from nothing.
Scripted calls really execute: keep them harmless.
"""

import gzip
import http.server
import json
import queue
import struct
import sys
import tempfile
import threading
from collections import defaultdict
from pathlib import Path

from drive_common import Agent, base_parser, enter_loopback_namespace, find_cli, load_script, scratch_env

# --- Protocol Buffers, as far as these few messages need them -------------------------------


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(fields):
    """Encode {field number: value}, where a value is a number, a text or another such message."""
    data = b""
    for number, value in fields.items():
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            body = encode(value) if isinstance(value, dict) else value.encode()
            data += varint(number << 3 | 2) + varint(len(body)) + body
    return data


def read_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def values_at(data, wanted, *deeper):
    """Yield each value that a path of field numbers leads to."""
    at = 0
    while at < len(data):
        tag, at = read_varint(data, at)
        if tag & 7 == 0:
            value, at = read_varint(data, at)
        else:
            size, at = read_varint(data, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
            value, at = data[at : at + size], at + size
        if tag >> 3 == wanted:
            if deeper:
                yield from values_at(value, *deeper)
            else:
                yield value


def texts_at(data, paths):
    return [value.decode() for path in paths for value in values_at(data, *path)]


# --- Cursor's messages (package agent.v1), by field number ----------------------------------

# In AgentClientMessage.
PROMPT = (1, 2, 1, 1, 1)
EXEC_REPLY = 2
EXEC_CLOSED = (5, 1)
EXEC_ERROR = (5, 2, 2)
# In ExecClientMessage.
RESULTS = (
    (14, 1, 1),  # a command's stdout
    (14, 2, 1),  # its stderr
    (14, 5, 3),  # why it was rejected
    (3, 5, 2),  # why a write failed
    (7, 1, 2),  # the text that was read
    (7, 2, 2),  # why the read failed
    (7, 3, 2),  # why it was rejected
)
CONTEXTS = ((45, 2), (14, 8, 1, 2))
# An AgentServerMessage.
TURN_ENDED = {1: {14: {}}}


def exec_arguments(step, call_id):
    """The part of an ExecServerMessage that asks for this step."""
    given = step["input"]
    if step["tool"] == "Shell":
        return {14: {1: given["command"], 2: given.get("working_directory", ""), 3: 60_000, 4: call_id}}
    if step["tool"] == "Read":
        return {7: {1: given["path"], 2: call_id}}
    if step["tool"] == "Edit":
        content = Path(given["path"]).read_text().replace(given["old"], given["new"], 1)
    else:
        content = given["content"]
    return {3: {1: given["path"], 2: content, 3: call_id}}


# --- The stand-in server ----------------------------------------------------------------------


class StandIn(http.server.ThreadingHTTPServer):
    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.calls = steps, []
        self.inboxes = defaultdict(Inbox)  # by the id of a turn's request
        self.lock = threading.Lock()

    def inbox(self, request_id):
        with self.lock:
            return self.inboxes[request_id]

    def play_a_turn(self, inbox, send):
        self.calls.append({"context": texts_at(inbox.take(), [PROMPT])})
        while self.steps and "tool" in (step := self.steps.pop(0)):
            number = len(self.calls)
            call = step | {"result": "", "context": []}
            self.calls.append(call)
            send({2: {1: number, 15: f"exec-{number}", **exec_arguments(step, f"call-{number}")}})
            while not list(values_at(message := inbox.take(), *EXEC_CLOSED)):
                call["result"] += "".join(texts_at(message, [EXEC_ERROR]))
                for reply in values_at(message, EXEC_REPLY):
                    call["result"] += "".join(texts_at(reply, RESULTS))
                    call["context"] += texts_at(reply, CONTEXTS)
        send(TURN_ENDED)


class Inbox:
    """The runtime's messages of one turn. Each comes in a request of its own, so they may overtake each other."""

    def __init__(self):
        self.arrived, self.early, self.next = queue.Queue(), {}, 0

    def take(self):
        while self.next not in self.early:
            self.early.update([self.arrived.get()])
        self.next += 1
        return self.early.pop(self.next - 1)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/v1/models":
            self.reply("application/json", json.dumps({"items": [{"id": "stand-in", "displayName": ""}]}).encode())
        else:
            self.send_error(404)

    def do_POST(self):
        body = self.body()
        if self.path == "/auth/exchange_user_api_key":
            self.reply("application/json", json.dumps({"accessToken": "dummy-token"}).encode())
        elif self.path.endswith("/RunSSE"):
            self.reply("application/connect+proto", b"")
            self.server.play_a_turn(self.server.inbox(next(values_at(body[5:], 1))), self.send_message)
            self.wfile.write(struct.pack(">BI", 2, 2) + b"{}")  # the end of a Connect stream
        elif self.path.endswith("/BidiAppend"):
            message = b"".join(values_at(body, 4)) or bytes.fromhex("".join(texts_at(body, [(1,)])))
            self.server.inbox(next(values_at(body, 2, 1))).arrived.put((next(values_at(body, 3), 0), message))
            self.reply("application/proto", b"")
        else:  # a team's settings, feature flags and the like: an empty message says that there are none
            self.reply("application/proto", b"")

    def body(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                data += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        return gzip.decompress(data) if self.headers.get("Content-Encoding") == "gzip" else data

    def reply(self, content_type, data):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(data)

    def send_message(self, fields):
        data = encode(fields)
        self.wfile.write(struct.pack(">BI", 0, len(data)) + data)

    def log_message(self, *_):
        pass


def main():
    args = base_parser(__doc__).parse_args()
    enter_loopback_namespace()
    server = StandIn(load_script(args))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    runner = Path(__file__).resolve().with_name("run_cursor.mjs")
    command = [find_cli(".conda/bin/node"), runner, find_cli("node_modules/@cursor/sdk")]
    with tempfile.TemporaryDirectory(prefix="drive-cursor-", ignore_cleanup_errors=True) as scratch:
        env = scratch_env(args, scratch) | {"CURSOR_BACKEND_URL": f"http://127.0.0.1:{server.server_port}"}
        agent = Agent(args, command, env)
        report = {"results": list(agent), **agent.close(), "calls": server.calls}
    print(json.dumps(report, indent=2))
    return int(report["timed_out"] or report["exit_code"] != 0)


if __name__ == "__main__":
    sys.exit(main())
