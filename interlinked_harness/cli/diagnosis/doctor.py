"""Examines each thing that protection depends on, by trying it for real."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness import __version__
from interlinked_harness.agents.provider import Provider
from interlinked_harness.agents.registry import FOLDER_VARIABLES
from interlinked_harness.cli.diagnosis.agents import Hooked, hooked_agents
from interlinked_harness.cli.diagnosis.coverage import coverage_items
from interlinked_harness.cli.diagnosis.exposure import credential_items, packing_items
from interlinked_harness.cli.diagnosis.gates import gate_items
from interlinked_harness.cli.diagnosis.items import Health, Item, Repair
from interlinked_harness.cli.diagnosis.report import Report, store_problems
from interlinked_harness.cli.diagnosis.scanner import scanner_items, scanner_report
from interlinked_harness.cli.diagnosis.team import team_items, team_report
from interlinked_harness.cli.diagnosis.timeline import timeline_items
from interlinked_harness.cli.diagnosis.tools import tool_items
from interlinked_harness.cli.diagnosis.versions import version_items
from interlinked_harness.cli.diagnosis.worktrees import worktree_items
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project import lock, pause
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import is_cleaned
from interlinked_harness.core.service.managers import installed_service
from interlinked_harness.core.store import activity_queries, damage, database
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, one_line
from interlinked_harness.hook import daemon, relay
from interlinked_harness.hook.launcher import OUR_COMMAND, installed_python_and_relay
from interlinked_harness.hook.reinstalling import reinstall_command
from interlinked_harness.pipeline import probe

_PROBE_TIMEOUT_S = 30
_LEAST_FREE_MB = 20
# Only ever text for the guard, which must refuse it.
_TO_REFUSE = "interlinked disable"


def examine(project: Project, tree: Path) -> list[Item]:
    """Examine a project. Its agents are judged as they would run in `tree`."""
    config = ConfigSource(project).load()
    if paused := pause.current(project, time.time()):
        detail, _, command = paused.notice.rpartition(" To resume: ")
        return [Item("enabled", Health.FAIL, detail, command)]
    if not config.enabled:
        return [*_not_enabled(project, tree), *credential_items(project)]
    answer = daemon.probe(project)  # before any hook, which would start one
    items = [_daemon(project, answer), *_install(answer), *_config(project, config), *_store(project)]
    items += timeline_items(project)
    for agent in hooked_agents(project, tree, Store(project)):
        items += _agent(tree, agent, is_silent=items[0].health is Health.FAIL)
    items += worktree_items(project, tree)
    items += coverage_items(project, config.settings)
    items += scanner_items(scanner_report(config.settings.content_scanner, answer))
    items += team_items(config, Store(project).read_or(None, team_report, config.server))
    items += credential_items(project)
    items += packing_items(project)
    tools = tool_items(project, config.settings, (answer or {}).get("path"))
    return [*items, *_service(project, answer), *tools, *gate_items(project, config)]


def _not_enabled(project: Project, tree: Path) -> Iterator[Item]:
    agents = [each for each in hooked_agents(project, tree, None) if each.scope == "user"]
    if not agents:
        yield Item("enabled", Health.FAIL, "Nobody has enabled the harness here.", "interlinked enable")
        return
    yield Item(
        "enabled",
        Health.WARN,
        "The hooks in your user settings guard this project, but its edits are not checked.",
        "interlinked enable",
    )
    for agent in agents:
        agent.last_heard = Store(project).read_or(None, activity_queries.last_heard, agent.provider.name)
        yield from _agent(tree, agent, is_silent=True)


def _daemon(project: Project, answer: Report | None) -> Item:
    if answer:
        return Item("daemon", Health.PASS, f"It answers on its socket, pid {answer['pid']}.")
    if (pid := lock.holder(project)) is not None:
        detail = f"It is running (pid {pid}), but does not answer on its socket."
        return Item("daemon", Health.FAIL, detail, "interlinked harness restart", Repair.RESTART)
    has_failed = project.start_attempts_file.exists() and project.start_attempts_file.stat().st_size > 1
    health, detail = (
        (Health.FAIL, "Hooks have failed to start it.") if has_failed else (Health.WARN, "It is not running.")
    )
    return Item("daemon", health, detail, "interlinked harness start", Repair.RESTART)


def _install(answer: Report | None) -> Iterator[Item]:
    installed = installed_python_and_relay()
    if installed is None:
        detail = "The hook launcher is missing, or runs an install that is gone."
        yield Item("version", Health.FAIL, detail, "interlinked enable", Repair.RESTORE)
    elif not os.path.samefile(installed[1], relay.__file__):
        detail = f"The hooks run a different install from this command's: {Path(installed[1]).parents[1]}."
        yield Item("version", Health.WARN, detail, "interlinked enable, from the install that you want")
    elif answer and answer["build_id"] != relay.build_id():
        detail = f"The daemon runs a different build ({answer['version']}) from the hooks ({__version__})."
        yield Item("version", Health.FAIL, detail, "interlinked harness restart", Repair.RESTART)
    else:
        yield Item("version", Health.PASS, f"The hooks and this command are {__version__}.")


def _config(project: Project, config: Config) -> Iterator[Item]:
    if is_cleaned(project):
        yield Item(
            "files",
            Health.FAIL,
            f"{project.folder.name}/ was deleted, as by `git clean`.",
            "interlinked enable",
            Repair.RESTORE,
        )
    yield from (Item("config", Health.FAIL, each, "correct the file") for each in config.problems)
    if config.unknown_keys:
        yield Item(
            "config",
            Health.WARN,
            f"These keys are unknown, and have no effect: {', '.join(config.unknown_keys)}.",
            "check their spelling",
        )
    elif not config.problems:
        yield Item("config", Health.PASS, "Every file loads.")


def _store(project: Project) -> Iterator[Item]:
    try:
        is_sound = database.is_sound(project)
    except StoreError as error:
        if not damage.is_damage(error):
            is_locked = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY
            fix = f"close the program that has {project.store_file} open" if is_locked else f"check {project.state}"
            yield Item("store", Health.FAIL, f"It cannot be written: {error}.", fix)
            return
        is_sound = False
    if not is_sound:
        yield Item(
            "store", Health.FAIL, "It is damaged.", "interlinked doctor --fix sets it aside", Repair.SET_STORE_ASIDE
        )
    elif (free := shutil.disk_usage(project.state).free >> 20) < _LEAST_FREE_MB:
        yield Item("store", Health.FAIL, f"Its disk has {free} MB free.", f"make room for {project.state}")
    elif problems := store_problems(project, None, time.time()):
        yield Item("store", Health.WARN, problems[0], "run interlinked check to find any unfixed errors again")
    else:
        yield Item("store", Health.PASS, f"It is intact ({project.store_file.stat().st_size / 2**20:.1f} MB).")


def _agent(tree: Path, agent: Hooked, *, is_silent: bool) -> Iterator[Item]:
    provider, name, title = agent.provider, agent.provider.name, agent.provider.title
    # `--fix` mends a project, and never the person's own settings.
    enable, repair = (
        ("interlinked enable", Repair.RESTORE)
        if agent.scope == "project"
        else ("interlinked enable --scope user", None)
    )
    yield from (Item(f"{name} settings", Health.FAIL, each, "correct the file") for each in agent.problems)
    yield from (Item(f"{name} settings", Health.WARN, *_detail_and_fix(each)) for each in agent.remarks)
    if agent.out_of_reach:
        yield Item(f"{name} hooks", Health.FAIL, *_detail_and_fix(agent.out_of_reach))
    elif agent.missing_events:
        detail = f"{title} has no hook for {', '.join(agent.missing_events)}."
        yield Item(f"{name} hooks", Health.FAIL, detail, enable, repair)
    if not agent.commands:
        return
    yield from version_items(provider)
    # With a silent daemon each probe waits for it, and one shows as much as all.
    own = {name for name, hook in provider.hooks.items() if hook.by_person}  # a person may run what an agent may not
    tried = {
        event: each
        for event, each in agent.commands.items()
        if event == provider.gate or not (is_silent or event in own)
    }
    if failures := [f"{event}: {why}" for event, command in tried.items() if (why := _probe(tree, provider, command))]:
        yield Item(
            f"{name} probe",
            Health.FAIL,
            failures[0],
            f"{enable}, or if that does not help: {reinstall_command()}",
            repair,
        )
    else:
        yield Item(
            f"{name} probe", Health.PASS, f"{count(len(tried), 'hook')} answered, and the guard refused a test call."
        )
    yield from (Item(f"{name} session", Health.FAIL, *_detail_and_fix(each)) for each in agent.unhooked_sessions)
    if agent.distrust:
        yield Item(f"{name} trust", Health.FAIL, *_detail_and_fix(agent.distrust))
    elif agent.last_heard is None:
        fix = "start a new session of that agent"
        if agent.scope == "project" and not provider.can.start_in_subfolder.does:
            fix += " in this very folder"
        yield Item(f"{name} trust", Health.WARN, f"{title} has never called a hook here.", fix)
    else:
        yield Item(f"{name} trust", Health.PASS, f"It last called a hook on {time.ctime(agent.last_heard)}.")


def _detail_and_fix(text: str) -> tuple[str, str]:
    """Split a message after its first sentence, which states the problem. The rest says how to fix it."""
    detail, _, fix = text.partition(". ")
    return f"{detail}.", fix


def _probe(tree: Path, provider: Provider, command: str) -> str:
    """Send a test call through a hook command, and return what is wrong, if anything.

    Only a command as we wrote it is run, since the file may have come with a clone.
    """
    payload = provider.shell_call(probe.SESSION, str(tree), _TO_REFUSE)
    if not OUR_COMMAND.fullmatch(command):
        return f"its command has been changed, so it was not run: {one_line(command, 120)}"
    try:
        run = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=tree,
            env=os.environ | dict.fromkeys(FOLDER_VARIABLES, str(tree)),
            input=json.dumps(payload).encode(),
            capture_output=True,
            timeout=_PROBE_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_PROBE_TIMEOUT_S} s"
    said = run.stderr.decode(errors="replace")
    if not said.startswith(probe.ANSWERED):
        return (
            f"it exited {run.returncode} with: {one_line(said or run.stdout.decode(errors='replace') or 'no output')}"
        )
    return f"the guard let `{_TO_REFUSE}` pass" if said.endswith(" allow") else ""


def _service(project: Project, answer: Report | None) -> Iterator[Item]:
    if (service := installed_service(project)) is None:
        return
    if not service.file.exists():
        yield Item("service", Health.FAIL, f"{service.file} is gone.", "interlinked service install")
    elif answer and not answer.get("under_service"):
        yield Item(
            "service", Health.WARN, f"{service.manager} did not start this daemon.", "interlinked service install"
        )
    else:
        yield Item("service", Health.PASS, f"{service.file}")
