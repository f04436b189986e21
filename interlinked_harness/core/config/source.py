"""Load the effective config by merging all its files, and reload it when one of them changes."""

import contextlib
import hashlib
import json
import os
import time
from pathlib import Path

import msgspec

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.layers import BadConfig, Document, merge, read_layer
from interlinked_harness.core.config.policy import CustomRule, Sensitivity
from interlinked_harness.core.config.schema import Config, Settings, TeamServer
from interlinked_harness.core.config.server import server_files, team_server
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import git, manifest
from interlinked_harness.core.project.files import may_exist, replace_file
from interlinked_harness.core.project.locations import (
    Project,
    credentials_file,
    earlier_mac_folder,
    user_config_file,
)
from interlinked_harness.core.secrets.redact import excerpt

_MOST_MISTAKES = 10


class ConfigSource:
    """Loads a project's config files, and keeps the result in `current`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._files = {"pushed": project.pushed_rules_file, "team": project.team_file}
        if earlier := earlier_mac_folder():
            self._files["earlier user"] = earlier / user_config_file().name
        self._files |= {"user": user_config_file(), "personal": project.personal_file}
        self._watched = [str(path) for path in (*self._files.values(), project.manifest_file, *server_files(project))]
        self._watched.append(str(credentials_file()))
        self._stamps: list[object] = []
        self._unreadable: list[str] = []
        self._must_retry = False  # git or the disk has failed during a load
        self.current = Config()

    def is_stale(self) -> bool:
        """Return whether any config file has changed since the last load.

        It costs a few `stat` calls, which is cheap enough for every event, so a saved change applies to the very next
        one.
        """
        return self._stamps != self._read_stamps()

    def load(self) -> Config:
        stamps = self._read_stamps()
        self._unreadable, self._must_retry = [], False
        merged: Document = {}
        least_actions: dict[str, Action] = {}
        least_sensitivity: list[Document] = []
        committed_rules: list[str] = []
        problems: list[str] = []
        unknown: list[str] = []
        install = manifest.load(self._project)
        if not install:  # the checkout may be another account's
            from interlinked_harness.core.project.accounts import is_anothers, is_private_to_another
        server = self._server(problems) if install else None
        takes_pushed = server.is_redis if server else bool(problems)  # a broken server file keeps the pushed rules
        for name, path in self._files.items():
            if name == "pushed" and not takes_pushed:
                continue
            if name == "personal" and not install and is_private_to_another(path):
                continue
            committed = name in ("pushed", "team")
            if name == "personal" and path.exists():
                try:
                    committed = git.is_tracked(path)
                except CannotRead as error:
                    committed = self._must_retry = True
                    cause = f"{excerpt(str(error))}, so until git works it is treated as a committed file"
                    problems.append(f"NOT CHECKED: the settings in {path.name}: {cause}.")
            values = self._read(name, committed, problems, unknown)
            if committed:
                least_sensitivity += values.get("taint_tracking", {}).pop("file_sensitivity", ())
                committed_rules += (rule["id"] for rule in values.get("rules", ()))
                for rule, action in values.pop("rule_actions", {}).items():
                    least_actions[rule] = max(
                        Action(action), least_actions.get(rule, Action.WARN), key=lambda each: each.strictness
                    )
            merged = merge(merged, values)
        settings = msgspec.convert(merged, Settings, strict=False)
        for rule in settings.rules:
            if rule.enabled and rule.active_when:
                for axis in rule.active_when.unsupported:
                    problems.append(f"The rule {rule.id} never applies: active_when.{axis} is not supported.")
        is_moved = install is None and manifest.was_enabled(self._project) and not is_anothers(self._project)
        if is_moved:
            problems.append(f"Edits are not checked, because {manifest.MOVED}")
        self.current = Config(
            settings=settings,
            least_actions=least_actions,
            least_sensitivity=msgspec.convert(least_sensitivity, tuple[Sensitivity, ...]),
            committed_rules=tuple(committed_rules),
            rule_ends={
                rule.id: rule.end(self._first_loaded(rule))
                for rule in settings.rules
                if rule.expires_at or rule.expires_after
            },
            enabled=install is not None,
            is_moved=is_moved,
            allow_worktrees=install is not None and install.allow_worktrees,
            server=server,
            problems=tuple(problems),
            unreadable=tuple(self._unreadable),
            unknown_keys=tuple(unknown),
        )
        self._stamps = [] if self._must_retry else stamps  # with no stamps, the next event reads again
        return self.current

    def _server(self, problems: list[str]) -> TeamServer | None:
        try:
            return team_server(self._project)
        except BadConfig as error:
            kept = self.current.server
            problems.append(f"{error}. {'The last server stays in use' if kept else 'Nothing is shared with a team'}.")
            return kept

    def _read(self, name: str, committed: bool, problems: list[str], unknown: list[str]) -> Document:
        path = self._files[name]
        # On disk, so that a restarted daemon and a hook without one fall back to the same rules.
        last_good = self._project.last_good_file(name)
        is_missing = not may_exist(str(path))
        if is_missing and name == "personal" and last_good.exists() and manifest.is_cleaned(self._project):
            problems.append(
                f"{path} was removed, probably by `git clean`. Its last good version applies. "
                "Run: interlinked doctor --fix"
            )
            return _read_last_good(last_good, committed)
        if is_missing:
            with contextlib.suppress(OSError):
                last_good.unlink()
            return {}
        try:
            layer = read_layer(path, committed=committed, last_good=lambda: _read_last_good(last_good, committed))
        except BadConfig as error:
            kept = _read_last_good(last_good, committed)
            problem = f"{path}: {error}. {'Its last good version applies' if kept else 'It is skipped'}."
            if isinstance(error.__cause__, OSError):
                self._must_retry = True
                problem = f"NOT CHECKED: the settings in {path.name}: {problem}"
            problems.append(problem)
            self._unreadable.append(f"{path}: {error}")
            return kept
        if layer.ignored:
            problems.append(f"{path}: ignored {', '.join(layer.ignored)}, which a committed file may not set.")
        if layer.invalid:
            shown = ", ".join(layer.invalid[:_MOST_MISTAKES])
            if len(layer.invalid) > _MOST_MISTAKES:
                shown += f" and {len(layer.invalid) - _MOST_MISTAKES} more"
            problems.append(f"{path}: not valid: {shown}. The rest of the file applies.")
            self._unreadable += (f"{path}: {each}" for each in layer.invalid if each.startswith("gates"))
        unknown += (f"{path.name}: {key}" for key in layer.unknown)
        with contextlib.suppress(OSError):
            self._project.make_state()
            replace_file(last_good, json.dumps(layer.values).encode())
        return layer.values

    def _first_loaded(self, rule: CustomRule) -> float:
        stamp = self._project.state / f"first-loaded-{hashlib.sha256(rule.id.encode()).hexdigest()[:16]}"
        with contextlib.suppress(OSError):
            if rule.expires_after and not stamp.exists():
                stamp.touch()
            return stamp.stat().st_mtime
        return time.time()

    def _read_stamps(self) -> list[object]:
        return [_stamp(path) for path in self._watched]


def _read_last_good(path: Path, committed: bool) -> Document:
    try:
        return read_layer(path, committed=committed).values
    except BadConfig:
        return {}


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
