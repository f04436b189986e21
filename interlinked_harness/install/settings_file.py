"""Our hooks in one agent's settings file, beside whatever the person has there."""

import contextlib
from collections.abc import Collection
from typing import Any

from interlinked_harness.hook.launcher import hook_command
from interlinked_harness.project import git
from interlinked_harness.project.files import replace_file
from interlinked_harness.project.locations import LAUNCHER_IN_HOME, Project
from interlinked_harness.project.manifest import Footprint
from interlinked_harness.providers.provider import Installed, Provider
from interlinked_harness.syntax.json_text import JsonText

_EMPTY = "{}\n"


class Refused(Exception):
    """Nothing has been changed, and the message says why."""


def definition(provider: Provider, event: str) -> dict[str, object]:
    hook = provider.hooks[event]
    handler: dict[str, object] = {
        "type": "command",
        "command": hook_command(provider, event),
        "timeout": hook.timeout_s,
    }
    if hook.status_message:
        handler["statusMessage"] = hook.status_message
    if event == "PreToolUse":
        handler["onFailure"] = "block"
    if hook.in_background:
        handler["async"] = True
    return handler


class SettingsFile:
    """Changes are made in memory, so that every file can be checked before any is saved."""

    def __init__(self, project: Project, provider: Provider, footprint: Footprint) -> None:
        self.path = project.root / provider.settings_file
        self.provider = provider
        self.footprint = footprint
        self.displaced_hooks = False  # one of the person's hooks has moved up a place
        if any(each.is_symlink() and git.may_be_tracked(each) for each in (self.path, self.path.parent)):
            raise Refused(f"{self.path} is reached through a symlink that git tracks. Replace it with a real file.")
        try:
            self._original = self.path.read_bytes().decode() if self.path.exists() else ""
            self._json = JsonText(self._original if self._original.strip("\ufeff \t\r\n") else _EMPTY)
            _check_shape(self._json.value)
        except (OSError, ValueError, RecursionError) as error:
            raise Refused(f"{self.path} cannot be read: {error}. Correct it, then try again.") from error

    @property
    def is_changed(self) -> bool:
        return self._json.text != (self._original or _EMPTY)

    @property
    def installed_events(self) -> list[str]:
        return [event for event in self._hooks if self._ours(event)]

    def installed(self) -> list[Installed]:
        places = ((event, at, self._hooks[event][at], own) for event in self._hooks for at, own in self._ours(event))
        return [
            Installed(event, at, own, group.get("matcher"), group["hooks"][own]) for event, at, group, own in places
        ]

    def warnings(self) -> list[str]:
        handlers = (handler for groups in self._hooks.values() for group in groups for handler in group["hooks"])
        found = self.provider.settings_warnings(self._json.value)
        if any(handler.get("type") == "command" and "command" not in handler for handler in handlers):
            found.append(f'A hook in it has no "command", so {self.provider.title} drops all of its hooks.')
        return [f"{self.provider.settings_file}: {warning}" for warning in found]

    def keep_only(self, events: Collection[str]) -> None:
        """New hooks go last and existing ones stay in place: Codex keys its trust on position."""
        for event in self.installed_events:
            for group, handler in reversed(self._ours(event)[1 if event in events else 0 :]):
                self._remove(event, group, handler)
        for event in events:
            self._put(event)
        for path in reversed(list(self.footprint.created_keys)):
            container = self._json.value if len(path) == 1 else self._hooks
            if not container.get(path[-1], True):
                self._json.remove(path)
                self.footprint.created_keys.remove(path)

    def save(self) -> None:
        if not self.is_changed:
            return
        self.footprint.created_folder |= not self.path.parent.exists()
        self.footprint.created_file |= not self.path.exists()
        if self._json.value or not self.footprint.created_file:
            replace_file(self.path, self._json.text.encode(), 0o644)
            return
        self.path.unlink()
        if self.footprint.created_folder:
            with contextlib.suppress(OSError):  # the agent has put files of its own there
                self.path.parent.rmdir()

    @property
    def _hooks(self) -> dict[str, list[Any]]:
        hooks: dict[str, list[Any]] = self._json.value.get("hooks", {})
        return hooks

    def _ours(self, event: str) -> list[tuple[int, int]]:
        return [
            (group_at, handler_at)
            for group_at, group in enumerate(self._hooks.get(event, []))
            for handler_at, handler in enumerate(group["hooks"])
            if f'{LAUNCHER_IN_HOME}" --runner' in str(handler.get("command"))
        ]

    def _put(self, event: str) -> None:
        wanted = definition(self.provider, event)
        for group, handler in self._ours(event):
            if self._hooks[event][group]["hooks"][handler] != wanted:
                self._json.replace(["hooks", event, group, "hooks", handler], wanted)
            return
        if "hooks" not in self._json.value:
            self._create(["hooks"], {})
        if event not in self._hooks:
            self._create(["hooks", event], [])
        self._json.append(["hooks", event], {"hooks": [wanted]})  # with no matcher, it runs for every tool

    def _create(self, path: list[str], empty: object) -> None:
        self._json.append(path[:-1], empty, key=path[-1])
        if path not in self.footprint.created_keys:
            self.footprint.created_keys.append(path)

    def _remove(self, event: str, group: int, handler: int) -> None:
        groups = self._hooks[event]
        is_alone = len(groups[group]["hooks"]) == 1
        self.displaced_hooks |= group + 1 < len(groups) if is_alone else handler + 1 < len(groups[group]["hooks"])
        self._json.remove(["hooks", event, group] if is_alone else ["hooks", event, group, "hooks", handler])


def _check_shape(settings: Any) -> None:
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError('it must be an object, and so must its "hooks"')
    for event, groups in settings.get("hooks", {}).items():
        is_list_of_groups = isinstance(groups, list) and all(
            isinstance(group, dict)
            and isinstance(group.get("hooks"), list)
            and all(isinstance(handler, dict) for handler in group["hooks"])
            for group in groups
        )
        if not is_list_of_groups:
            raise ValueError(f'"hooks.{event}" must be a list of objects, each with a list of "hooks"')
