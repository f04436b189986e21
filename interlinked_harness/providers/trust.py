"""What in an agent's own configuration would make it skip our hooks."""

import contextlib
import hashlib
import json
import os
import re
import tomllib
from pathlib import Path

from interlinked_harness.project.files import read_text
from interlinked_harness.providers.provider import Installed
from interlinked_harness.syntax.package_json import table

_APPROVE = "Open Codex here, and approve them under /hooks"


def of_claude(root: Path, hooks: list[Installed]) -> str:
    """The first file that sets the switch decides."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    for file in (root / ".claude/settings.local.json", root / ".claude/settings.json", home / "settings.json"):
        with contextlib.suppress(ValueError, RecursionError):
            if (is_off := table(json.loads(read_text(file))).get("disableAllHooks")) is not None:
                return f'{file} sets "disableAllHooks". Remove that key' if is_off else ""
    return ""


def of_codex(root: Path, hooks: list[Installed]) -> str:
    file = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    try:
        config = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        return f"{file} cannot be read ({error}). Correct it"
    if table(config, "features").get("hooks") is False:
        return f"{file} switches hooks off. Remove `hooks = false` from its [features]"
    if table(config, "projects", str(root)).get("trust_level") != "trusted":
        return "Codex does not trust this project. Open Codex here, trust it, and approve the hooks under /hooks"
    skipped = []
    for hook in hooks:
        event = re.sub(r"(?<!^)(?=[A-Z])", "_", hook.event).lower()
        state = table(config, "hooks", "state", f"{root}/.codex/hooks.json:{event}:{hook.group_at}:{hook.handler_at}")
        skipped += [hook.event] * (state.get("trusted_hash") != _hash(event, hook) or state.get("enabled") is False)
    which = "the hooks" if len(skipped) == len(hooks) else f"the hooks for {', '.join(skipped)}"
    return f"Codex skips {which} without a word. {_APPROVE}" if skipped else ""


def _hash(event: str, hook: Installed) -> str:
    known = {
        key: hook.handler[key]
        for key in ("type", "command", "timeout", "async", "statusMessage", "onFailure")
        if key in hook.handler
    }
    definition = {"event_name": event, "hooks": [{"timeout": 600, "async": False} | known]}
    matcher = {} if hook.matcher is None else {"matcher": hook.matcher}
    text = json.dumps({**definition, **matcher}, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
