"""Decides whether a change to an agent's settings could switch our hooks off."""

import json
import re
from collections.abc import Callable
from typing import Any

from interlinked_harness.agents.registry import FOLDER_VARIABLES, PROVIDERS
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.syntax import jsonc
from interlinked_harness.guard.touches import Touch

SWITCHES = lazy_regex(
    r"disableAllHooks|allowManagedHooksOnly|INTERLINKED_|hooks\W{0,3}= ?false|trust_level|trusted_hash|hooksConfig"
)
_MENTIONS_HOOKS = lazy_regex(r"hooks\b(?!\.json)|INTERLINKED_", re.I)
_MOVES_OUR_FILES = ("HOME", "XDG_", "INTERLINKED_", *FOLDER_VARIABLES)
# Any change to a bridge or to a list of trusted folders counts.
_ALL_OF_IT = (".js", *(name for provider in PROVIDERS.values() for name in provider.off_switches.trust_files))


def _files_with_comments() -> tuple[str, ...]:
    """List the ends of the paths of the JSON settings in which an agent accepts comments."""
    names: list[str] = []
    for provider in PROVIDERS.values():
        setup = provider.setup
        names += provider.off_switches.files_with_comments
        if setup.allows_comments:
            names += (setup.project_file, f"{setup.home.folder}/{setup.user_file}")
    return tuple(names)


_WITH_COMMENTS = _files_with_comments()


def endangers_hooks(touch: Touch, situation: Situation) -> bool:
    """Return True if a write or a delete changes a part of an agent's settings on which our hooks depend.

    Other changes, such as a new permission or another hook, are the agent's own business.
    """
    if not touch.is_folder and not touch.path.lower().endswith((".json", ".toml", ".js")):
        return False
    for path in _settings_files(touch, situation):
        before, write = current_text(path, situation.pace), touch.write
        if write is None or situation.real(write.path) != touch.path:  # the file is deleted or moved away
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
    """List the agents' settings files that this write or delete would affect."""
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


def _our_hooks(hooks: dict[str, Any]) -> list[tuple[str, object, object]]:
    """List the event, the matcher and the handler of each of our hooks in a settings file."""
    ours = []
    for event, groups in sorted(hooks.items()):
        if not isinstance(groups, list):
            continue
        for group in groups:
            for hook in group.get("hooks", [group]):
                if "interlinked" in str(hook):
                    ours.append((event, group.get("matcher"), hook))
    return ours


def _is_ignored(text: str, path: str) -> bool:
    """Whether an agent would drop all the hooks in this file, for a flaw that may be far from ours."""
    for provider in PROVIDERS.values():
        setup = provider.setup
        if path.endswith((setup.project_file, f"{setup.home.folder}/{setup.user_file}")) and setup.why_ignored(text):
            return True
    return False


def _switches(text: str, path: str) -> dict[str, Any]:
    """Extract the parts of a settings file on which our hooks depend.

    A file that does not parse has none, because an agent ignores it.
    """
    if path.endswith(_ALL_OF_IT):
        return {"text": text} if text else {}
    import tomllib

    load: Callable[[str], Any] = json.loads
    if path.endswith(".toml"):
        load = tomllib.loads
    elif path.endswith(_WITH_COMMENTS):
        load = jsonc.loads
    try:
        settings = load(text.removeprefix("\ufeff"))
        hooks, features = settings.get("hooks", {}), settings.get("features", {})
        parts = {
            "ours": _our_hooks(hooks),
            "is_ignored": "interlinked" in text and _is_ignored(text, path),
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
