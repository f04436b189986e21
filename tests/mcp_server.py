"""A stand-in for the Interlinked MCP Server, which is not public."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.held, self.events, self.tokens = {}, [], set()
        self.status = 200
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def call(self, tool, args):
        assert (args["workspace_key"], args["project_key"]) == ("main", "main")
        if tool == "list_file_reservations":
            return {"reservations": [{"agent_name": who, "path_pattern": path} for path, who in self.held.items()]}
        (path,), name = args["paths"], args["agent_name"]
        if self.held.setdefault(path, name) != name:
            return {"conflicts": [{"file": path, "reserved_by": self.held[path]}]}
        if tool == "release_file_reservations":
            del self.held[path]
        return {"granted": [path]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer({})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.tokens.add(self.headers["Authorization"])
        if server.status == 200 and self.path == "/api/hooks/activity/batch":
            server.events += body["events"]
        is_call = server.status == 200 and self.path == "/api/ui/call"
        self._answer({"result": server.call(body["tool"], body["args"])} if is_call else {})

    def _answer(self, body):
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
