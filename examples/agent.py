#!/usr/bin/env python3
"""A stand-in for a coding agent, for trying the harness without a model. Run it in an enabled project's top folder.

It makes one tool call as Claude Code would: it calls the hook, does the work unless the hook has refused it, and calls
the hook again. It prints what the model would be told, and what you would be shown.
"""

import argparse
import json
import subprocess
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any


def main_checkout() -> Path:
    """In a linked worktree too, Claude Code reads the main checkout's settings."""
    git = subprocess.run(["git", "rev-parse", "--git-common-dir"], capture_output=True, text=True, check=False)
    return Path(git.stdout.strip()).parent


SETTINGS = main_checkout() / ".claude/settings.local.json"


def call_hook(event: str, **fields: object) -> bool:
    """Send an event to the installed hook and print its answer. Returns False if the hook has objected."""
    command = json.loads(SETTINGS.read_bytes())["hooks"][event][-1]["hooks"][0]["command"]
    payload = {"session_id": "stand-in", "cwd": str(Path.cwd()), "hook_event_name": event, **fields}
    reply = subprocess.run(command, shell=True, input=json.dumps(payload).encode(), stdout=subprocess.PIPE, check=True)
    answer = json.loads(reply.stdout or "{}")
    details = answer.get("hookSpecificOutput", {})
    if details.get("permissionDecision") == "ask":
        print(f"You would be asked, and this stand-in answers no: {details.pop('permissionDecisionReason')}")
    for text in (details.get("permissionDecisionReason"), details.get("additionalContext"), answer.get("reason")):
        if text:
            print(f"The agent is told: {text}")
    if notice := answer.get("systemMessage"):
        print(f"You are shown: {notice}")
    return not (details.get("permissionDecision") or answer.get("decision"))


def call_tool(tool: str, arguments: dict[str, str], work: Callable[[], dict[str, Any]]) -> None:
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
    if call_hook("PreToolUse", **call):
        call_hook("PostToolUse", **call, tool_response=work())


def run(command: str) -> None:
    """Run a shell command, unless the harness refuses it."""

    def work() -> dict[str, Any]:
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=False)
        print(done.stdout + done.stderr, end="")
        return {"stdout": done.stdout, "stderr": done.stderr}

    call_tool("Bash", {"command": command}, work)


def edit(file: str, old: str, new: str) -> None:
    """Replace a text that occurs once in a file."""
    path = Path(file).resolve()
    text = path.read_text()
    if text.count(old) != 1:
        sys.exit(f"{file} has that text {text.count(old)} times, and it must have it once.")

    def work() -> dict[str, Any]:
        path.write_text(text.replace(old, new))
        return {}

    call_tool("Edit", {"file_path": str(path), "old_string": old, "new_string": new}, work)


def write(file: str) -> None:
    """Write standard input to a file."""
    path, content = Path(file).resolve(), sys.stdin.read()

    def work() -> dict[str, Any]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return {}

    call_tool("Write", {"file_path": str(path), "content": content}, work)


def stop() -> None:
    """End the turn. If the harness sends the agent back, it stops again without doing anything more."""
    if not call_hook("Stop", stop_hook_active=False):
        call_hook("Stop", stop_hook_active=True)
    call_hook("UserPromptSubmit", prompt="Go on.")  # which begins the next turn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    actions = parser.add_subparsers(required=True)
    for action, names in ((run, ["command"]), (edit, ["file", "old", "new"]), (write, ["file"]), (stop, [])):
        subparser = actions.add_parser(action.__name__, help=action.__doc__)
        subparser.set_defaults(action=action)
        for name in names:
            subparser.add_argument(name)
    arguments = vars(parser.parse_args())
    if not SETTINGS.exists():
        sys.exit(f"There is no {SETTINGS} here. First run: interlinked enable --clients claude")
    arguments.pop("action")(**arguments)


if __name__ == "__main__":
    main()
