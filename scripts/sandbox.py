"""A scratch HOME and git project, and a stand-in for an agent that calls the installed hook commands."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from interlinked_harness.agents.registry import PROVIDERS

OWN_BIN = Path(sys.executable).parent
PYTHON_PROJECT = {
    ".gitignore": ".venv/\nnode_modules\n",
    "pyproject.toml": '[tool.mypy]\n\n[tool.ruff.lint]\nselect = ["F"]\n',
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices: list[int]) -> int:\n    return sum(prices)\n",
}

_call_numbers = itertools.count(1)


@dataclass(frozen=True)
class HookResult:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def body(self) -> dict[str, Any]:
        body: dict[str, Any] = json.loads(self.stdout or "{}")
        return body

    @property
    def decision(self) -> str:
        return str(self._specific.get("permissionDecision", self.body.get("decision", "")))

    @property
    def told(self) -> str:
        """Everything that the model would read."""
        texts = (self._specific.get("permissionDecisionReason"), self._specific.get("additionalContext"))
        return "\n".join(filter(None, (*texts, self.body.get("reason"))))

    @property
    def notice(self) -> str:
        return str(self.body.get("systemMessage", ""))

    @property
    def _specific(self) -> dict[str, Any]:
        specific: dict[str, Any] = self.body.get("hookSpecificOutput", {})
        return specific


class Sandbox:
    scope = "project"  # of the hooks that it calls

    def __init__(self, folder: Path, project_name: str = "project") -> None:
        self.home = folder.resolve() / "home"
        self.project = self.home / project_name
        self.project.mkdir(parents=True)
        self.bin = OWN_BIN
        tools = {os.path.dirname(path) for name in ("git", "node") if (path := shutil.which(name))}
        self.env = {"HOME": str(self.home), "PATH": ":".join((*tools, "/usr/bin", "/bin")), "LANG": "C.UTF-8"}
        self.start_repository()

    def start_repository(self) -> None:
        self.git("init", "--template=", "-b", "main")
        self.write({".git/info/exclude": ""})  # the only file of git's own template that is not a sample

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_bytes(text.encode())

    def commit(self, files: Mapping[str, str]) -> None:
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--message", "Change")

    def git(self, *arguments: str) -> str:
        command = ["git", "-c", "user.name=Sample", "-c", "user.email=sample@example.com", *arguments]
        return subprocess.run(
            command, cwd=self.project, env=self.env, capture_output=True, text=True, check=True
        ).stdout

    def add_python_project(self) -> None:
        """Commit a small Python project, with ruff and mypy in its own virtual environment."""
        self.commit(PYTHON_PROJECT)
        (self.project / ".venv/bin").mkdir(parents=True)
        for tool in ("ruff", "mypy"):
            (self.project / ".venv/bin" / tool).symlink_to(OWN_BIN / tool)

    def configure(self, **settings: object) -> None:
        self.write({".interlinked/guard-rules.local.json": json.dumps(settings)})

    def run(self, *arguments: str, cwd: Path | None = None, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [str(self.bin / "interlinked"), *arguments]
        return subprocess.run(
            command, cwd=cwd or self.project, env=self.env, input=stdin, capture_output=True, text=True, check=False
        )

    def status(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.run("harness", "status", "--json").stdout)
        return report

    def processes(self) -> list[psutil.Process]:
        """List the live processes that were started with this sandbox's HOME."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if self.owns(process) and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def owns(self, process: psutil.Process) -> bool:
        return process.environ().get("HOME") == str(self.home)

    def keep_daemon_down(self) -> None:
        """Stop the daemon and fake many failed starts, so that no hook restarts it for ten minutes."""
        self.run("harness", "stop").check_returncode()
        for attempts in self.home.rglob("start-attempts"):
            attempts.write_text("." * 20)

    @contextlib.contextmanager
    def stopping(self) -> Iterator["Sandbox"]:
        """Pause the harness when the block ends. Pausing also stops a daemon that a hook has only just started."""
        try:
            yield self
        finally:
            self.bin = OWN_BIN
            self.run("disable")
            if (self.home / ".local/state/interlinked/shared").exists():
                self.run("disable", "--all")

    def hook_command(self, event: str, provider: str = "claude") -> str:
        setup = PROVIDERS[provider].setup
        in_home = self.home / setup.home.folder / setup.user_file
        file = in_home if self.scope == "user" else self.project / setup.project_file
        hooks = json.loads(file.read_bytes())["hooks"]
        return str(hooks[event][-1]["hooks"][0]["command"])

    def payload(self, event: str, **fields: object) -> bytes:
        return json.dumps({"session_id": "one", "cwd": str(self.project), "hook_event_name": event, **fields}).encode()

    def send(self, event: str, payload: bytes, provider: str = "claude", cwd: Path | None = None) -> HookResult:
        command = ["/bin/sh", "-c", self.hook_command(event, provider)]
        run = subprocess.run(
            command, cwd=cwd or self.project, env=self.env, input=payload, capture_output=True, check=False
        )
        return HookResult(run.returncode, run.stdout.decode(), run.stderr.decode())

    def event(self, event: str, provider: str = "claude", **fields: object) -> HookResult:
        return self.send(event, self.payload(event, **fields), provider)

    def propose(self, command: str, provider: str = "claude", **fields: object) -> HookResult:
        """Shows a shell command to the guard. It is never run."""
        return self.event("PreToolUse", provider, tool_name="Bash", tool_input={"command": command}, **fields)

    def edit(self, name: str, content: str, **fields: object) -> HookResult:
        """Simulate a Write call as `both_hooks` does, and return only the last hook's answer."""
        return self.both_hooks(name, content, **fields)[-1]

    def both_hooks(self, name: str, content: str, **fields: object) -> list[HookResult]:
        """Simulate a whole Write call, and return each hook's answer."""
        arguments = {"file_path": str(self.project / name), "content": content}
        return self.call("Write", arguments, lambda: self.write({name: content}), **fields)

    def call(
        self, tool: str, arguments: object, work: Callable[[], object] = lambda: None, /, **fields: object
    ) -> list[HookResult]:
        """Simulate a call. Unless PreToolUse refuses it, `work` stands in for the tool, and PostToolUse follows."""
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{next(_call_numbers)}", **fields}
        before = self.send("PreToolUse", self.payload("PreToolUse", **call))
        if before.decision:
            return [before]
        work()
        return [before, self.send("PostToolUse", self.payload("PostToolUse", **call))]
