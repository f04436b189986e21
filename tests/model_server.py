"""A stand-in for a served model. It knows a few invented people, and cuts their values short as the real one does."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME, EMAIL = "Odalys Brennecke", "o.brennecke@tidemail.org"


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/scan"
        self.texts, self.keys, self.is_grouped, self.reply = [], set(), True, None
        self.may_answer_slow_ones = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.may_answer_slow_ones.set()
        self.shutdown()
        self.server_close()

    def entities(self, text):
        for label, value in ("private_person", NAME), ("private_email", EMAIL[:-6]):
            if found := re.search(value, text):
                middle, start, end = found.start() + 3, found.start(), found.end()
                tokens = [{"entity": f"B-{label}", "start": start, "end": middle}]
                tokens += [{"entity": f"E-{label}", "start": middle, "end": end}]
                if self.is_grouped:
                    yield {"entity_group": label, "start": start, "end": end, "score": 0.9}
                else:
                    yield from tokens


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, text = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))["inputs"]
        server.texts.append(text)
        server.keys.add(self.headers["Authorization"])
        if "SLOW" in text:
            server.may_answer_slow_ones.wait()
        status, body = server.reply or (200, list(server.entities(text)))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
