"""Whether a change to an agent's settings could switch our hooks off."""

import json
import re
import tomllib
from typing import Any

from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.syntax import jsonc
from interlinked_harness.effects.edits import current_text
from interlinked_harness.guard.touches import Touch

SWITCHES = re.compile(
    r"disableAllHooks|allowManagedHooksOnly|INTERLINKED_|hooks\W{0,3}= ?false|trust_level|trusted_hash|hooksConfig"
)
_MENTIONS_HOOKS = re.compile(r"hooks\b(?!\.json)|INTERLINKED_", re.I)
_MOVES_OUR_FILES = ("HOME", "XDG_", "INTERLINKED_", "CLAUDE_PROJECT_DIR")
_ALL_OF_IT = (".js", "/trust.json", "/trustedFolders.json")
_WITH_COMMENTS = (".gemini/settings.json", ".cursor/hooks.json", "copilot/config.json", "copilot/settings.json")


def endangers_hooks(touch: Touch, situation: Situation) -> bool:
    """Other changes, such as a new permission or another hook, are the agent's own business."""
    if not touch.is_folder and not touch.path.lower().endswith((".json", ".toml", ".js")):
        return False
    for path in _settings_files(touch, situation):
        before, write = current_text(path, situation.pace), touch.write
        is_removed = write is None or situation.real(write.path) != touch.path
        if is_removed or write is None:
            is_changed = bool(_switches(before, path))
        elif write.is_whole:
            is_changed = _switches(before, path) != _switches(write.text, path)
        else:
            added = current_text(write.origin, situation.pace) if write.origin else write.text
            is_changed = bool(
                _switches(before, path) or SWITCHES.search(added) or _MENTIONS_HOOKS.search(situation.event.subject)
            )
        if is_changed:
            return True
    return False


def _settings_files(touch: Touch, situation: Situation) -> list[str]:
    bases = {situation.root, situation.home, situation.tree_of(touch.path) or situation.root}
    names = (name for files in situation.agent_files for name in files.hook_settings)
    paths = (f"{base}/{name}" for name in names for base in bases if touch.is_folder or _same_name(name, touch.path))
    return [
        path
        for path in paths
        if any(is_within(each.lower(), touch.path.lower()) for each in (path, situation.real(path)))
    ]


def _same_name(one: str, other: str) -> bool:
    return one.rpartition("/")[2].lower() == other.rpartition("/")[2].lower()


def _switches(text: str, path: str) -> dict[str, Any]:
    """The parts on which our hooks depend. An agent ignores a file that does not parse."""
    if path.endswith(_ALL_OF_IT):
        return {"text": text} if text else {}
    load = tomllib.loads if path.endswith(".toml") else jsonc.loads if path.endswith(_WITH_COMMENTS) else json.loads
    try:
        settings = load(text.removeprefix("\ufeff"))
        hooks, features = settings.get("hooks", {}), settings.get("features", {})
        parts = {
            "ours": [
                (event, group.get("matcher"), hook)
                for event, groups in sorted(hooks.items())
                for group in (groups if isinstance(groups, list) else ())
                for hook in group.get("hooks", [group])
                if "interlinked" in str(hook)
            ],
            "off": [key for key in ("disableAllHooks", "allowManagedHooksOnly") if settings.get(key)],
            "version": "interlinked" in text and settings.get("version"),
            "switches": {key: each for key, each in settings.get("hooksConfig", {}).items() if key != "notifications"},
            "features": [key for key, is_on in features.items() if "hooks" in key and not is_on],
            "trust": [
                each for each in (hooks.get("state"), settings.get("projects"), settings.get("trustedFolders")) if each
            ],
            "env": {key: value for key, value in settings.get("env", {}).items() if key.startswith(_MOVES_OUR_FILES)},
        }
    except (ValueError, AttributeError, TypeError, RecursionError):
        return {}
    return {name: part for name, part in parts.items() if part}
