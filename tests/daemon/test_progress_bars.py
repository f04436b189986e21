"""Long commands show their progress on a terminal. The import graph's bar is tested with its workers."""

import contextlib
import os
import pty
import re
import subprocess
import termios
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from interlinked_harness.privacy import download


def shown_on_a_terminal(box, *arguments):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    command, environment = [box.bin / "interlinked", *arguments], box.env | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen(command, cwd=box.project, env=environment, stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # which is how Linux reports the end
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    return shown.decode()


def test_building_the_index_shows_a_bar_only_on_a_terminal(box):
    box.commit({"a.txt": "hay"})
    assert re.search("Indexing.*100%", shown_on_a_terminal(box, "index", "build"))
    piped = box.run("index", "build")
    assert (piped.stderr, piped.stdout.startswith("Read 1 file")) == ("", True)


class Hub(BaseHTTPRequestHandler):
    """A stand-in for the model hub, in which every file is `{}`."""

    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"X-Repo-Commit": download.REVISION, "ETag": '"abc"', "Content-Length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


def test_downloading_the_model_shows_a_bar_for_each_file(box):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        box.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_DISABLE_TELEMETRY": "1"}
        shown = shown_on_a_terminal(box, "scanner", "setup")
        hub.shutdown()
    assert set(re.findall(r"([\w.]+): +100%", shown)) == set(download.FILES)
