"""Edits our hooks in one agent's settings file, beside whatever the person has there."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from interlinked_harness.agents.provider import Installed, Layout
from interlinked_harness.core.project.locations import LAUNCHER_IN_HOME
from interlinked_harness.core.syntax.json_text import JsonText, KeyPath
from interlinked_harness.hook.launcher import hook_command
from interlinked_harness.install.hook_file import HookFile
from interlinked_harness.install.older_hooks import is_only_older_hook, runs_older_hook

_EMPTY = "{}\n"


class SettingsFile(HookFile):
    def installed(self) -> list[Installed]:
        return self._entries(_is_ours)

    def warnings(self) -> list[str]:
        found = self.provider.setup.warnings(self._json.value)
        if self.installed() and (reason := self.provider.setup.why_ignored(self._json.text)):
            found.append(reason)
        handlers = (each.handler for each in self._entries(lambda command: not command) if self._has_groups)
        if any(handler.get("type") == "command" and "command" not in handler for handler in handlers):
            found.append(f'A hook in it has no "command", so {self.provider.title} drops all of its hooks.')
        return [f"{self.name}: {warning}" for warning in found]

    def remarks(self) -> list[str]:
        events = dict.fromkeys(each.event for each in self._entries(runs_older_hook))
        if not events:
            return []
        remark = (
            f"{self.name} runs the TypeScript Interlinked CLI at {', '.join(events)}, so both tools check each call."
        )
        return [f"{remark} Remove its hooks from that file."]

    def keep_only(self, events: Collection[str]) -> None:
        """Leave exactly one hook of ours for each of these events, and none for any other.

        New hooks go last and existing ones stay in place, because Codex keys its trust on position.
        """
        firsts = {each.event: each for each in reversed(self.installed()) if each.event in events}
        self._remove([each for each in self.installed() if each != firsts.get(each.event)])
        for event in events:
            self._put(event)
        for path in reversed(list(self.footprint.created_keys)):
            container = self._json.value if len(path) == 1 else self._hooks
            is_spare = (
                not self._hooks and path[0] in container if path == ["version"] else not container.get(path[-1], True)
            )
            if is_spare:
                self._json.remove(path)
                self.footprint.created_keys.remove(path)

    def drop_older_hooks(self) -> None:
        older = self._entries(is_only_older_hook)
        self.had_older_hooks = bool(older)
        self._remove(older)
        for event in {each.event for each in older if not self._hooks[each.event]}:
            self._json.remove(["hooks", event])

    def _read(self) -> None:
        self._start = self._original if self._original.strip("\ufeff \t\r\n") else _EMPTY
        self._json = JsonText(self._start, allows_comments=self.provider.setup.allows_comments)
        _check_shape(self._json.value, has_groups=self._has_groups)

    def _content(self) -> str:
        if self._json.text == self._start:
            return self._original
        return "" if self.footprint.created_file and "".join(self._json.text.split()) == "{}" else self._json.text

    @property
    def _has_groups(self) -> bool:
        return self.provider.setup.layout is Layout.GROUPS

    @property
    def _hooks(self) -> dict[str, list[Any]]:
        hooks: dict[str, list[Any]] = self._json.value.get("hooks", {})
        return hooks

    def _entries(self, is_wanted: Callable[[str], bool]) -> list[Installed]:
        def every() -> Iterator[Installed]:
            for event, groups in self._hooks.items():
                for at, group in enumerate(groups):
                    handlers = [group]
                    if self._has_groups:
                        handlers = group["hooks"]
                    for own, handler in enumerate(handlers):
                        command = str(handler.get("command") or handler.get("bash") or "")
                        yield Installed(self.path, event, command, at, own, group.get("matcher"), handler)

        return [each for each in every() if is_wanted(each.command)]

    def _path_of(self, entry: Installed) -> KeyPath:
        if self._has_groups:
            return ["hooks", entry.event, entry.group_at, "hooks", entry.handler_at]
        return ["hooks", entry.event, entry.group_at]

    def _put(self, event: str) -> None:
        command = hook_command(self.provider, event, for_user=self.project is None)
        wanted = self.provider.setup.handler(self.provider.hooks[event], command)
        for entry in (each for each in self.installed() if each.event == event):
            if entry.handler != wanted:
                self._json.replace(self._path_of(entry), wanted)
            return
        if not self._has_groups and "version" not in self._json.value:
            self._create(["version"], 1)
        if "hooks" not in self._json.value:
            self._create(["hooks"], {})
        if event not in self._hooks:
            self._create(["hooks", event], [])
        # With no matcher, it runs for every tool.
        self._json.append(["hooks", event], {"hooks": [wanted]} if self._has_groups else wanted)

    def _create(self, path: list[str], value: object) -> None:
        self._json.append(path[:-1], value, key=path[-1])
        if path not in self.footprint.created_keys:
            self.footprint.created_keys.append(path)

    def _remove(self, entries: list[Installed]) -> None:
        for entry in reversed(entries):
            groups = self._hooks[entry.event]
            beside = len(groups[entry.group_at]["hooks"]) if self._has_groups else 1
            if beside == 1:  # it is alone in its group, so the whole group goes
                self.displaced_hooks |= entry.group_at + 1 < len(groups)
                self._json.remove(["hooks", entry.event, entry.group_at])
            else:
                self.displaced_hooks |= entry.handler_at + 1 < beside
                self._json.remove(self._path_of(entry))


def _is_ours(command: str) -> bool:
    return f'{LAUNCHER_IN_HOME}" --runner' in command


def _check_shape(settings: Any, *, has_groups: bool) -> None:
    def are_objects(values: object) -> bool:
        return isinstance(values, list) and all(isinstance(each, dict) for each in values)

    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError('it must be an object, and so must its "hooks"')
    for event, groups in settings.get("hooks", {}).items():
        if not are_objects(groups) or (has_groups and not all(are_objects(group.get("hooks")) for group in groups)):
            problem = f'"hooks.{event}" must be a list of objects'
            if has_groups:
                problem += ', each with a list of "hooks"'
            raise ValueError(problem)
