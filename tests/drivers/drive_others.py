#!/usr/bin/env python3
"""Drive a real OpenCode, Gemini CLI, Pi or Copilot CLI against a scripted stand-in model.

    AGENT_CLI_DIR=/path/to/clis drive_others.py PROVIDER PROJECT_DIR STEPS [options]

PROVIDER     opencode | opencode2 | gemini | pi | copilot
PROJECT_DIR  where the CLI starts; put the hooks or plugins under test there first
STEPS        a JSON list, or the path of a file holding one. One item per model turn:
               {"tool": "bash", "args": {"command": "echo hi"}}   one tool call
               [{"tool": ...}, {"tool": ...}]                     parallel tool calls
               {"text": "finished"}                               a plain answer
             When the list runs out the model answers "done". Tool and argument names are
             the provider's own. A sub-agent's turns consume the same list, in order.

AGENT_CLI_DIR is tests/tools, as `make tools` fills it. Its Node goes first on PATH, since Pi needs 22.19.

Prints one JSON object: exit_code, timed_out, seconds, tools (name -> argument names offered
to the model), system, prompt (the first request's messages), steps (each scripted step with
"received": what the agent sent the model next, or null if it never called again), stdout and
stderr. Exits 1 if the CLI timed out or never reached the model.

The CLI and the stand-in run in a new network namespace that has only loopback (needs Linux,
`unshare` and `ip`), with an environment built from scratch, a throwaway HOME and a dummy key.
Unix sockets on the filesystem still work, so hooks can reach a daemon started outside.
Scripted calls really execute: keep them harmless.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ISOLATED = "DRIVE_OTHERS_ISOLATED"
KEY = "dummy-key"
DONE = {"text": "done"}


# --- The stand-in model -------------------------------------------------------------------


class StandIn(ThreadingHTTPServer):
    """Answers OpenAI chat-completions and Gemini generateContent requests from a script."""

    def __init__(self, steps: list) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps = steps
        self.turns: list[dict] = []
        self.lock = threading.Lock()

    def next_step(self, request: dict) -> tuple[int, list[dict]]:
        """Requests without tools are housekeeping (titles, routing) and consume no step."""
        if not offered_tools(request):
            return -1, [DONE]
        with self.lock:
            turn = len(self.turns)
            self.turns.append(request)
        step = self.steps[turn] if turn < len(self.steps) else DONE
        return turn, step if isinstance(step, list) else [step]


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if ":countTokens" in self.path:
            self.send_json({"totalTokens": 1})
        elif ":streamGenerateContent" in self.path:
            self.send_events([gemini_reply(*self.server.next_step(request))])
        elif ":generateContent" in self.path:
            self.send_json(gemini_reply(*self.server.next_step(request)))
        elif not self.path.endswith("/chat/completions"):
            self.send_error(404)
        elif request.get("stream"):
            self.send_events([openai_reply(*self.server.next_step(request), stream=True), "[DONE]"])
        else:
            self.send_json(openai_reply(*self.server.next_step(request), stream=False))

    def send_json(self, body: dict) -> None:
        self.send_body("application/json", json.dumps(body))

    def send_events(self, events: list) -> None:
        lines = (e if isinstance(e, str) else json.dumps(e) for e in events)
        self.send_body("text/event-stream", "".join(f"data: {line}\n\n" for line in lines))

    def send_body(self, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_args: object) -> None:
        pass


def openai_reply(turn: int, step: list[dict], stream: bool) -> dict:
    calls = []
    for index, call in enumerate(item for item in step if "tool" in item):
        args = call.get("args", {})
        if isinstance(args, str):  # a free-form tool, such as Copilot's apply_patch
            body = {"type": "custom", "custom": {"name": call["tool"], "input": args}}
        else:
            body = {"type": "function", "function": {"name": call["tool"], "arguments": json.dumps(args)}}
        calls.append({"index": index, "id": f"call_{turn}_{index}", **body})
    message = {"role": "assistant", **({"tool_calls": calls} if calls else {"content": step[0]["text"]})}
    return {
        "id": f"reply_{turn}",
        "object": "chat.completion.chunk" if stream else "chat.completion",
        "created": 0,
        "model": "stand-in",
        "choices": [
            {
                "index": 0,
                "delta" if stream else "message": message,
                "finish_reason": "tool_calls" if calls else "stop",
            }
        ],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def gemini_reply(_turn: int, step: list[dict]) -> dict:
    parts = [
        {"functionCall": {"name": item["tool"], "args": item.get("args", {})}} if "tool" in item else item
        for item in step
    ]
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }


# --- Reading what the agent sent ----------------------------------------------------------


def offered_tools(request: dict) -> dict[str, list[str]]:
    tools = {}
    for entry in request.get("tools") or []:
        for tool in entry.get("functionDeclarations", [entry.get("function") or entry.get("custom")]):
            if tool:
                schema = tool.get("parameters") or tool.get("parametersJsonSchema") or {}
                tools[tool["name"]] = list(schema.get("properties", {}))
    return tools


def transcript(request: dict) -> list[dict]:
    """Either API's request as a flat list of {role, text}."""
    flat = []
    for message in request.get("messages", []):
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "\n".join(part.get("text", "") for part in content)
        flat.append({"role": message["role"].replace("developer", "system"), "text": content})
    for part in request.get("systemInstruction", {}).get("parts", []):
        flat.append({"role": "system", "text": part.get("text", "")})
    for content in request.get("contents", []):
        for part in content["parts"]:
            if "functionResponse" in part:
                response = part["functionResponse"]["response"]
                flat.append({"role": "tool", "text": response.get("output") or json.dumps(response)})
            else:
                flat.append({"role": content["role"].replace("model", "assistant"), "text": part.get("text", "")})
    return flat


def since_last_answer(request: dict) -> list[dict]:
    messages = transcript(request)
    answers = [i for i, m in enumerate(messages) if m["role"] == "assistant"]
    if not answers:  # a sub-agent's first turn
        return [m for m in messages if m["role"] != "system"]
    return messages[answers[-1] + 1 :]


def summarize(steps: list, turns: list[dict]) -> dict:
    first = transcript(turns[0]) if turns else []
    played = steps + [DONE] * (len(turns) - 1 - len(steps))  # a stop hook may force extra turns
    return {
        "tools": offered_tools(turns[0]) if turns else {},
        "system": "\n".join(m["text"] for m in first if m["role"] == "system"),
        "prompt": [m for m in first if m["role"] != "system"],
        "steps": [
            {"step": step, "received": since_last_answer(turns[i]) if i < len(turns) else None}
            for i, step in enumerate(played, start=1)
        ],
    }


# --- One recipe per provider --------------------------------------------------------------


@dataclass
class Recipe:
    command: list[str]  # the first is a glob in node_modules
    env: dict[str, str]
    headless: list[str]  # the prompt follows these arguments
    auto_approve: list[str] = field(default_factory=list)
    trust: list[str] = field(default_factory=list)
    trust_env: dict[str, str] = field(default_factory=dict)


def update_json(path: Path, values: dict) -> None:
    """Set top-level keys, keeping what a test already put in the scratch HOME."""
    path.parent.mkdir(parents=True, exist_ok=True)
    current = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps({**current, **values}, indent=2))


def opencode(url: str, model: str | None, home: Path) -> Recipe:
    model = model or "stand-in"  # a name containing "gpt-5" swaps write and edit for apply_patch
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {model: {"tool_call": True}},
    }
    config = {"provider": {"local": provider}, "model": f"local/{model}", "share": "disabled"}
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in switches}
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    env["npm_config_offline"] = "true"  # else start-up waits on a package install that cannot succeed
    return Recipe(["opencode-*64/bin/opencode"], env, headless=["run"], auto_approve=["--auto"])


def opencode2(url: str, model: str | None, home: Path) -> Recipe:
    recipe = opencode(url, model, home)
    recipe.command[0] = "@opencode/cli-*64/bin/opencode"
    recipe.command.append("--standalone")  # else it leaves a shared background service running
    return recipe


def gemini(url: str, model: str | None, home: Path) -> Recipe:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    update_json(home / ".gemini/settings.json", settings)
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}
    env["GEMINI_CLI_NO_RELAUNCH"] = "1"  # else it starts itself a second time, for a larger heap
    command = [".bin/gemini", "--model", model or "gemini-2.5-pro"]
    trust_env = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}  # --skip-trust runs, but without the project's hooks
    return Recipe(command, env, headless=["-p"], trust_env=trust_env, auto_approve=["--yolo"])


def pi(url: str, model: str | None, home: Path) -> Recipe:
    model = model or "stand-in"
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": model}]}
    update_json(home / ".pi/agent/models.json", {"providers": {"local": provider}})
    command = [".bin/pi", "--provider", "local", "--model", model]
    env = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    return Recipe(command, env, headless=["-p"], trust=["--approve"])


def copilot(url: str, model: str | None, home: Path) -> Recipe:
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": model or "stand-in",
    }
    return Recipe([".bin/copilot"], env, headless=["-p"], trust=["--trust-folder"], auto_approve=["--allow-all-tools"])


RECIPES = {"opencode": opencode, "opencode2": opencode2, "gemini": gemini, "pi": pi, "copilot": copilot}


# --- The runner ---------------------------------------------------------------------------


def isolate() -> None:
    """Re-run this program in a network namespace that has only loopback."""
    if os.environ.get(ISOLATED) != str(os.getpid()):
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.environ[ISOLATED] = str(os.getpid())
        os.execvp("unshare", ["unshare", "--net", *as_root, sys.executable, *sys.argv])
    subprocess.run([shutil.which("ip") or "/usr/sbin/ip", "link", "set", "lo", "up"], check=True)


def run_cli(command: list[str], cwd: Path, env: dict, timeout: float, interactive: bool) -> dict:
    started, timed_out = time.monotonic(), False
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        headless = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, "start_new_session": True}
        process = subprocess.Popen(command, cwd=cwd, env=env, **({} if interactive else headless))
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
            process.kill()
        finally:
            if not interactive:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        result = {"exit_code": process.wait(), "timed_out": timed_out, "seconds": round(time.monotonic() - started, 1)}
        for name, stream in (("stdout", out), ("stderr", err)):
            stream.seek(0)
            result[name] = stream.read().decode(errors="replace")
    return result


def drive(args: argparse.Namespace, clis: Path, steps: list, home: Path) -> dict:
    server = StandIn(steps)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    recipe = RECIPES[args.provider](f"http://127.0.0.1:{server.server_port}", args.model, home)
    program = next((clis / "node_modules").glob(recipe.command[0]), None)
    if program is None:
        sys.exit(f"{recipe.command[0]} is not installed")
    command = [str(program), *([] if args.interactive else [*recipe.headless, args.prompt]), *recipe.command[1:]]
    command += [] if args.untrusted else recipe.trust
    command += [] if args.no_auto_approve else recipe.auto_approve
    project = args.project.resolve()
    env = {
        "HOME": str(home),
        "PWD": str(project),  # OpenCode takes its project from PWD
        "PATH": f"{clis}/.conda/bin:/usr/local/bin:/usr/bin:/bin",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color" if args.interactive else "dumb",
        **recipe.env,
        **({} if args.untrusted else recipe.trust_env),
        **dict(pair.split("=", 1) for pair in args.env),
    }
    result = run_cli(command + args.arg, project, env, args.timeout, args.interactive)
    return {"provider": args.provider, "model_turns": len(server.turns), **result, **summarize(steps, server.turns)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("provider", choices=RECIPES)
    parser.add_argument("project", type=Path)
    parser.add_argument("steps")
    parser.add_argument("--prompt", default="Run the scripted steps.")
    parser.add_argument("--model", help="model name to claim; it decides which edit tools are offered")
    parser.add_argument("--home", type=Path, help="scratch HOME to keep or pre-fill (never your real one)")
    parser.add_argument("--untrusted", action="store_true", help="do not trust the project folder")
    parser.add_argument("--no-auto-approve", action="store_true", help="keep the CLI's own permission checks")
    parser.add_argument("--interactive", action="store_true", help="run the CLI's own UI on this terminal")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--arg", action="append", default=[], help="extra CLI argument, as --arg=--flag")
    parser.add_argument("--timeout", type=float, default=120, help="seconds (default 120)")
    parser.add_argument("--out", type=Path, help="write the JSON here instead of stdout")
    args = parser.parse_args()
    if not os.environ.get("AGENT_CLI_DIR"):
        parser.error("set AGENT_CLI_DIR to the npm prefix that holds the CLIs")
    steps = json.loads(args.steps if args.steps.lstrip().startswith("[") else Path(args.steps).read_text())

    isolate()
    with tempfile.TemporaryDirectory(prefix="agent-home-", ignore_cleanup_errors=True) as scratch:
        home = (args.home or Path(scratch)).resolve()
        home.mkdir(parents=True, exist_ok=True)
        result = drive(args, Path(os.environ["AGENT_CLI_DIR"]).resolve(), steps, home)
    report = json.dumps(result, indent=2)
    if args.out:
        args.out.write_text(report + "\n")
    else:
        print(report)
    return int(result["timed_out"] or not result["model_turns"])


if __name__ == "__main__":
    sys.exit(main())
