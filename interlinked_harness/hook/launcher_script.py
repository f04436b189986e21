"""Fills in `launcher.sh`, which has to answer every agent in its own format even when no Python can be run."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from interlinked_harness.agents.provider import Provider
from interlinked_harness.agents.registry import DEFAULT, PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.project.locations import broken_install_pause_file, user_state_dir
from interlinked_harness.core.text import not_checked
from interlinked_harness.hook import relay
from interlinked_harness.hook.reinstalling import reinstall_command

_REPAIRS = (
    "interlinked harness status",
    "interlinked harness start",
    "interlinked harness restart",
    "interlinked doctor",
)


def launcher_script() -> bytes:
    template, values = Path(__file__).with_name("launcher.sh").read_text(), _values()
    return re.sub(r"@([A-Z_]+)@", lambda match: values[match[1]], template).encode()


def _values() -> dict[str, str]:
    """Return the text for each `@NAME@` placeholder in `launcher.sh`."""
    reinstall, pause_file = reinstall_command(), str(broken_install_pause_file())
    message = (
        "[interlinked:harness-install-broken] The harness's install is broken, so only reading is allowed.\n"
        f"To repair it, run exactly: {reinstall}\n"
        f"To go on unguarded until then, a person can run: touch {shlex.quote(pause_file)}"
    )
    paused = f"[interlinked] The install is broken and paused: nothing is guarded or checked. To repair it: {reinstall}"

    texts = {
        "PYTHON": sys.executable,
        "RELAY": relay.__file__,
        "STATE": str(user_state_dir()),
        "PAUSE_FILE": pause_file,
        "MESSAGE": message,
    }
    unchecked = Answer(context=(not_checked("this call's edits", "the install is broken"),))
    refusal, notice = Answer(Verdict.BLOCK, message), Answer(notices=(message,))
    while_broken = {Phase.BEFORE_TOOL: refusal, Phase.PERMISSION: refusal, Phase.AFTER_TOOL: unchecked}
    repairs = {json.dumps(each, ensure_ascii=escaped) for each in (reinstall, *_REPAIRS) for escaped in (False, True)}
    everyone = PROVIDERS.values()
    return {name: shlex.quote(text) for name, text in texts.items()} | {
        "AGENTS": "\n".join(_agent_cases()),
        "READ_TOOLS": _any_start(f'{each.runner}:"{tool}"' for each in everyone for tool in each.read_tools),
        "SHELL_TOOLS": _any_start(f'"{name}"' for each in everyone for name in ("Bash", *each.tools.names_of("Bash"))),
        "REPAIR_COMMANDS": _any_start(repairs),
        "WHILE_PAUSED": "\n".join(_cases({Phase.SESSION_START: Answer(notices=(paused,))})),
        "WHILE_BROKEN": "\n".join(_cases(while_broken | {Phase.SESSION_START: notice, Phase.STOP: notice})),
    }


def _any_start(starts: Iterable[str]) -> str:
    return " | ".join(f"{shlex.quote(start)}*" for start in sorted(set(starts)))


def default_last() -> list[Provider]:
    """Order the agents for a `case` statement, in which the default one also serves a runner that is not named."""
    others = [provider for provider in PROVIDERS.values() if provider is not DEFAULT]
    return [*others, DEFAULT]


def _agent_cases() -> Iterator[str]:
    """Yield the branches of the `case` statement that sets the launcher's variables for each agent."""
    for provider in default_last():
        names = "*" if provider is DEFAULT else " | ".join(sorted({provider.name, provider.runner}))
        tool_key, variable = shlex.quote(provider.tool_key), shlex.quote(provider.variables.project_folder)
        yield f"{names}) tool_key={tool_key} folder_variable={variable} ;;"


def _cases(answers: Mapping[Phase, Answer]) -> Iterator[str]:
    """Yield the branches of a `case` statement that gives these answers, in each agent's own format."""
    for provider in default_last():
        for name in provider.events():
            hook = provider.hooks[name]
            event = Event(Agent(provider.name, ""), name, hook.phase, "")
            answer = Answer() if hook.by_person or hook.only_scans else answers.get(hook.phase, Answer())
            said, passing = (provider.encode(event, each).stdout.decode().strip() for each in (answer, Answer()))
            reply = f"unless_harmless {shlex.quote(passing)}" if hook.phase.has_call else "say"
            runner = "*" if provider is DEFAULT else provider.runner
            if said:
                yield f"{runner}:{name}) {reply} {shlex.quote(said)} ;;"
