"""The sh script that agents run. Its path never changes, whatever is installed behind it."""

import json
import re
import shlex
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from interlinked_harness.hook import relay
from interlinked_harness.model.decisions import Answer, Verdict
from interlinked_harness.model.events import Agent, Event
from interlinked_harness.model.text import not_checked
from interlinked_harness.project.files import read_text, replace_file
from interlinked_harness.project.locations import (
    LAUNCHER_IN_HOME,
    broken_install_pause_file,
    launcher_file,
    user_state_dir,
)
from interlinked_harness.providers.claude_style import SHARED_HOOKS, encode_answer
from interlinked_harness.providers.provider import Provider
from interlinked_harness.providers.registry import PROVIDERS

OUR_COMMAND = re.compile(rf'"\$HOME/{re.escape(LAUNCHER_IN_HOME)}" --runner [\w-]+ --event \w+')

_DISTRIBUTION = "interlinked-harness"
_REPAIRS = (
    "interlinked harness status",
    "interlinked harness start",
    "interlinked harness restart",
    "interlinked doctor",
)


def hook_command(provider: Provider, event: str) -> str:
    """The same on every machine, so it may stand in a file that git tracks."""
    return f'"$HOME/{LAUNCHER_IN_HOME}" --runner {provider.runner} --event {event}'


def install_launcher() -> None:
    template = Path(__file__).with_suffix(".sh").read_text()
    values = _values()
    replace_file(launcher_file(), re.sub(r"@([A-Z_]+)@", lambda match: values[match[1]], template).encode(), 0o700)
    broken_install_pause_file().unlink(missing_ok=True)


def installed_python_and_relay() -> tuple[str, str] | None:
    """What the launcher runs, which is another install than ours if `enable` was last run from there."""
    values = dict(re.findall(r"^(python|relay)=(.+)$", read_text(launcher_file()), re.M))
    paths = [path for name in ("python", "relay") for path in shlex.split(values.get(name, ""))]
    return (paths[0], paths[1]) if len(paths) == 2 and all(Path(path).exists() for path in paths) else None


def reinstall_command() -> str:
    """Puts this install back where it is, from where it came."""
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


def _source() -> list[str]:
    origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
    url = origin.get("url", _DISTRIBUTION)
    if "vcs_info" in origin:
        return [f"{origin['vcs_info']['vcs']}+{url}"]
    place = unquote(urlsplit(url).path) if url.startswith("file:") else url
    return ["-e", place] if origin.get("dir_info", {}).get("editable") else [place]


def _values() -> dict[str, str]:
    reinstall, pause_file = reinstall_command(), str(broken_install_pause_file())
    message = (
        "[interlinked:harness-install-broken] The harness's install is broken, so only reading is allowed.\n"
        f"To repair it, run exactly: {reinstall}\n"
        f"To go on unguarded until then, a person can run: touch {shlex.quote(pause_file)}"
    )
    paused = f"[interlinked] The install is broken and paused: nothing is guarded or checked. To repair it: {reinstall}"

    def reply(event: str, answer: Answer) -> str:
        return encode_answer(Event(Agent("", ""), event, SHARED_HOOKS[event].phase, ""), answer).stdout.decode().strip()

    texts = {
        "PYTHON": sys.executable,
        "RELAY": relay.__file__,
        "STATE": str(user_state_dir()),
        "PAUSE_FILE": pause_file,
        "MESSAGE": message,
        "NOTICE": reply("SessionStart", Answer(notices=(message,))),
        "PAUSED_NOTICE": reply("SessionStart", Answer(notices=(paused,))),
        "DENY_TOOL": reply("PreToolUse", Answer(Verdict.BLOCK, message)),
        "DENY_PERMISSION": reply("PermissionRequest", Answer(Verdict.BLOCK, message)),
        "NOT_CHECKED": reply(
            "PostToolUse", Answer(context=(not_checked("this call's edits", "the install is broken"),))
        ),
    }
    read_tools = (f'{each.runner}:"{tool}"' for each in PROVIDERS.values() for tool in each.read_tools)
    repairs = {json.dumps(each, ensure_ascii=escaped) for each in (reinstall, *_REPAIRS) for escaped in (False, True)}
    return {name: shlex.quote(text) for name, text in texts.items()} | {
        "READ_TOOLS": " | ".join(f"{shlex.quote(start)}*" for start in read_tools),
        "REPAIR_COMMANDS": " | ".join(f"{shlex.quote(start)}*" for start in sorted(repairs)),
    }
