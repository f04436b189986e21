"""Writes the program that agents run for each hook. Its path never changes, whatever is installed behind it.

That program is the native relay where there is one, and otherwise the launcher, an sh script. The native relay hands
over to the launcher on any trouble, so the launcher is always written beside it too.
"""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from interlinked_harness.agents.provider import Provider
from interlinked_harness.agents.registry import DEFAULT, PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.locations import (
    LAUNCHER_IN_HOME,
    broken_install_pause_file,
    launcher_file,
    user_state_dir,
)
from interlinked_harness.core.text import not_checked
from interlinked_harness.hook import relay

OUR_COMMAND = re.compile(rf'"\$HOME/{re.escape(LAUNCHER_IN_HOME)}" --runner [\w-]+ --event [\w.]+(?: --scope user)?')

NATIVE_RELAY = Path(relay.__file__).with_name("relay-native")

_DISTRIBUTION = "interlinked-harness"
_BAD_USAGE = 2
_REPAIRS = (
    "interlinked harness status",
    "interlinked harness start",
    "interlinked harness restart",
    "interlinked doctor",
)


def hook_command(provider: Provider, event: str, *, for_user: bool = False) -> str:
    """Return the command for an agent's settings.

    It is the same on every machine, so it may stand in a file that git tracks.
    """
    command = f'"$HOME/{LAUNCHER_IN_HOME}" --runner {provider.runner} --event {event}'
    if for_user and provider.setup.marks_user_scope:
        command += " --scope user"
    return command


def install_launcher() -> None:
    template = Path(__file__).with_suffix(".sh").read_text()
    values = _values()
    script = re.sub(r"@([A-Z_]+)@", lambda match: values[match[1]], template).encode()
    # The hook's own file comes last, since an agent may run it at any moment.
    replace_file(launcher_file().with_suffix(".sh"), script, 0o700)
    replace_file(launcher_file().with_suffix(".settings"), _settings())
    replace_file(launcher_file(), _native_relay() or script, 0o700)
    broken_install_pause_file().unlink(missing_ok=True)


def installed_python_and_relay() -> tuple[str, str] | None:
    """Return the Python and the relay that the launcher runs, or None if either is gone.

    They belong to another install than ours if `enable` was last run from there.
    """
    values = dict(re.findall(r"^(python|relay)=(.+)$", read_text(_script_in_use()), re.M))
    paths = [path for name in ("python", "relay") for path in shlex.split(values.get(name, ""))]
    return (paths[0], paths[1]) if len(paths) == 2 and all(Path(path).exists() for path in paths) else None


def relay_in_use() -> str:
    """Say which relay the hook runs: "native" or "python". A package built without a compiler has no native one."""
    if _script_in_use() != launcher_file():
        return "native"
    # The first release's hook was always the script, which named a native relay to start.
    named = shlex.split("".join(re.findall(r"^native=(.+)$", read_text(launcher_file()), re.M)))
    return "native" if named and os.access(named[0], os.X_OK) else "python"


def reinstall_command() -> str:
    """Return the shell command that puts this install back where it is, from where it came."""
    source, prefix = shlex.join(_source()), Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx install --force {source}"
    if (prefix / "uv-receipt.toml").exists():
        return f"uv tool install --force {source}"
    install = f"{shlex.quote(sys.executable)} -m pip install --force-reinstall {source}"
    if sys.prefix == sys.base_prefix:
        return install
    base = Path(sys.base_prefix, "bin", f"python{sysconfig.get_python_version()}")
    return f"{shlex.join([str(base), '-m', 'venv', sys.prefix])} && {install}"


def _native_relay() -> bytes | None:
    """Return the native relay's program, if this install has one that has just been seen to run.

    One that could not run would end the hook with no refusal.
    """
    with contextlib.suppress(OSError):
        if subprocess.run([NATIVE_RELAY], stdin=subprocess.DEVNULL, check=False).returncode == _BAD_USAGE:
            return NATIVE_RELAY.read_bytes()
    return None


def _settings() -> bytes:
    """Return the content of `hook.settings`, which `relay.c` describes. The bridges read its first field."""
    fields = [str(user_state_dir()), sys.executable, relay.__file__, f"{relay.PACKAGE}/__init__.py"]
    for provider in _default_last():
        for name in (provider.name, provider.runner):
            fields += (name, provider.variables.project_folder)
    return b"".join(os.fsencode(field) + b"\0" for field in fields)


def _script_in_use() -> Path:
    """Return the sh launcher that a hook would run. It is the hook's own file unless that is the native relay."""
    try:
        with launcher_file().open("rb") as program:
            is_native = program.read(2) not in (b"#!", b"")
    except FileNotFoundError:
        is_native = False
    return launcher_file().with_suffix(".sh") if is_native else launcher_file()


def _source() -> list[str]:
    origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
    url = origin.get("url", _DISTRIBUTION)
    if "vcs_info" in origin:
        return [f"{origin['vcs_info']['vcs']}+{url}"]
    place = unquote(urlsplit(url).path) if url.startswith("file:") else url
    return ["-e", place] if origin.get("dir_info", {}).get("editable") else [place]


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


def _default_last() -> list[Provider]:
    """Order the agents for a `case` statement, in which the default one also serves a runner that is not named."""
    others = [provider for provider in PROVIDERS.values() if provider is not DEFAULT]
    return [*others, DEFAULT]


def _agent_cases() -> Iterator[str]:
    """Yield the branches of the `case` statement that sets the launcher's variables for each agent."""
    for provider in _default_last():
        names = "*" if provider is DEFAULT else " | ".join(sorted({provider.name, provider.runner}))
        tool_key, variable = shlex.quote(provider.tool_key), shlex.quote(provider.variables.project_folder)
        yield f"{names}) tool_key={tool_key} folder_variable={variable} ;;"


def _cases(answers: Mapping[Phase, Answer]) -> Iterator[str]:
    """Yield the branches of a `case` statement that gives these answers, in each agent's own format."""
    for provider in _default_last():
        for name in provider.events():
            hook = provider.hooks[name]
            event = Event(Agent(provider.name, ""), name, hook.phase, "")
            answer = Answer() if hook.by_person or hook.only_scans else answers.get(hook.phase, Answer())
            said, passing = (provider.encode(event, each).stdout.decode().strip() for each in (answer, Answer()))
            reply = f"unless_harmless {shlex.quote(passing)}" if hook.phase.has_call else "say"
            runner = "*" if provider is DEFAULT else provider.runner
            if said:
                yield f"{runner}:{name}) {reply} {shlex.quote(said)} ;;"
