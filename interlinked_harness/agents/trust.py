"""What in an agent's own configuration would make it skip our hooks."""

import contextlib
import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from interlinked_harness.agents.provider import Home, Installed
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax import jsonc
from interlinked_harness.core.syntax.package_json import table

_APPROVE = "Open Codex here, and approve them under /hooks"
_OR_EVERYWHERE = "or hook every folder: interlinked enable --scope user"


def of_claude(home: Home, root: Path, hooks: list[Installed]) -> str:
    names = (".claude/settings.local.json", ".claude/settings.json")
    return _switched_off((*(root / name for name in names), home.path / "settings.json"))


def of_codex(home: Home, root: Path, hooks: list[Installed]) -> str:
    file = home.path / "config.toml"
    try:
        config = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        return f"{file} cannot be read ({error}). Correct it"
    if table(config, "features").get("hooks") is False:
        return f"{file} switches hooks off. Remove `hooks = false` from its [features]"
    if _are_in(root, hooks) and table(config, "projects", str(root)).get("trust_level") != "trusted":
        return "Codex does not trust this project. Open Codex here, trust it, and approve the hooks under /hooks"
    skipped = []
    for hook in hooks:
        event = re.sub(r"(?<!^)(?=[A-Z])", "_", hook.event).lower()
        state = table(config, "hooks", "state", f"{hook.file}:{event}:{hook.group_at}:{hook.handler_at}")
        skipped += [hook.event] * (state.get("trusted_hash") != _hash(event, hook) or state.get("enabled") is False)
    which = "the hooks" if len(skipped) == len(hooks) else f"the hooks for {', '.join(skipped)}"
    return f"Codex skips {which} without a word. {_APPROVE}" if skipped else ""


def of_gemini(home: Home, root: Path, hooks: list[Installed]) -> str:
    user_file = home.path / "settings.json"
    for file in (root / ".gemini/settings.json", user_file):
        switches = table(_read(file), "hooksConfig")
        if switches.get("enabled") is False or "interlinked" in _listed(switches.get("disabled")):
            return f'{file} switches the hooks off. Remove that from its "hooksConfig"'
    is_asked = table(_read(user_file), "security", "folderTrust").get("enabled") is not False
    if not (_are_in(root, hooks) and is_asked) or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return ""
    saved = _read(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home.path / "trustedFolders.json"))
    decisions = {
        os.path.dirname(folder) if level == "TRUST_PARENT" else folder: level != "DO_NOT_TRUST"
        for folder, level in saved.items()
    }
    return "" if _nearest(decisions, root) else _untrusted("Gemini CLI")


def of_copilot(home: Home, root: Path, hooks: list[Installed]) -> str:
    names = (".github/copilot/settings.local.json", ".github/copilot/settings.json")
    own = (home.path / "settings.json", home.path / "config.json")
    if switched_off := _switched_off((*(root / name for name in names), *own, hooks[0].file)):
        return switched_off
    if not _are_in(root, hooks) or os.environ.get("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS") == "true":
        return ""
    trusted = dict.fromkeys(_listed(_read(own[1]).get("trustedFolders")), True)
    return "" if _nearest(trusted, root) else _untrusted("Copilot CLI")


def of_pi(home: Home, root: Path, hooks: list[Installed]) -> str:
    if not _are_in(root, hooks):
        return ""
    by_default = _read(home.path / "settings.json").get("defaultProjectTrust") == "always"
    decisions = {folder: each for folder, each in _read(home.path / "trust.json").items() if isinstance(each, bool)}
    return "" if _nearest({"/": by_default} | decisions, root) else _untrusted("Pi")


def of_cursor(root: Path, hooks: list[Installed]) -> str:
    """Whether it trusts a workspace is kept where we cannot read it."""
    link = next((each for each in (hooks[0].file, hooks[0].file.parent) if each.is_symlink()), None)
    return f"Cursor's CLI ignores {link}, since it is a symlink. Replace it with the real thing" if link else ""


def _untrusted(title: str) -> str:
    return f"{title} does not trust this folder, so it skips the hooks. Start it here and trust it, {_OR_EVERYWHERE}"


def _are_in(root: Path, hooks: list[Installed]) -> bool:
    """As opposed to the user's own settings, which need no trust in a folder."""
    return root != Path.home() and hooks[0].file.is_relative_to(root)


def _switched_off(files: Iterable[Path]) -> str:
    """The first file that sets the switch decides."""
    for file in files:
        if (is_off := _read(file).get("disableAllHooks")) is not None:
            return f'{file} sets "disableAllHooks". Remove that key' if is_off else ""
    return ""


def _nearest(decisions: Mapping[str, bool], root: Path) -> bool:
    real = {Path(os.path.realpath(folder)): each for folder, each in decisions.items() if "\0" not in folder}
    return next((real[folder] for folder in (root, *root.parents) if folder in real), False)


def _listed(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _read(file: Path) -> Mapping[str, Any]:
    with contextlib.suppress(OSError, ValueError, RecursionError):
        return table(jsonc.loads(read_text(file)))
    return {}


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
