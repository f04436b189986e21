"""Gathers everything that `interlinked status` shows, in the shape of its JSON output."""

import time
from pathlib import Path
from statistics import median
from typing import Any

from interlinked_harness.agents.registry import PROVIDERS, ends_session
from interlinked_harness.checks.pools import CHECKER_POOL, LINTER_POOL
from interlinked_harness.cli.common import current_project
from interlinked_harness.cli.diagnosis.agents import Hooked, hooked_agents
from interlinked_harness.cli.diagnosis.coverage import coverage_report
from interlinked_harness.cli.diagnosis.scanner import scanner_report
from interlinked_harness.cli.diagnosis.team import team_report
from interlinked_harness.cli.diagnosis.timeline import timeline_report
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.events import Phase
from interlinked_harness.core.project import git, lock, pause
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.locations import Project, user_state_dir
from interlinked_harness.core.project.memory import budget_mb, megabytes_with_children
from interlinked_harness.core.service.managers import installed_service
from interlinked_harness.core.store import activity_queries, damage, timings
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import moment, one_line
from interlinked_harness.hook import daemon
from interlinked_harness.hook.launcher import installed_python_and_relay, relay_in_use
from interlinked_harness.pipeline.stages import configured_pools
from interlinked_harness.supervisor.statistics import Statistics

Report = dict[str, Any]

HISTORY_MINUTES = 30

_ACTIVE_S = 300
_DAY_S = 86_400
_MOST_AGENTS, _MOST_REFUSALS, _MOST_VERDICTS = 100, 5, 20_000


def report_on(project: Project, tree: Path) -> Report:
    """Gather the status of a project. Its agents are judged as they would run in `tree`."""
    now, config = time.time(), ConfigSource(project).load()
    answer = daemon.probe(project)
    pid = answer["pid"] if answer and answer.get("is_shared") else lock.holder(project)
    store = Store(project) if project.store_file.exists() else None
    agents = hooked_agents(project, tree, store)
    paused, service = pause.current(project, now), installed_service(project)
    is_launchable = installed_python_and_relay() is not None
    history = _history(store, now)  # it may come upon damage, which is then among the problems
    problems = [*config.problems, *(each for agent in agents for each in agent.problems)]
    if any(each.commands for each in agents) and not is_launchable:
        problems.append("The hook launcher is missing, or runs an install that is gone. Run: interlinked enable")
    problems += store_problems(project, answer, now) + _git_problems(project)
    at_rest = {"queued": 0, "restarts": 0, "last_failure": None, "workers": [], **Statistics().status(0)}
    pools = {spec.name: {"size": spec.size, **at_rest} for spec in configured_pools(config.settings)}
    told = answer or {}
    return {
        "running": answer is not None,
        "liveness": "answering" if answer else "not_running" if pid is None else "zombie",
        "socket_answered": answer is not None,
        "pid": pid,
        "is_shared": False,
        "project": str(project.root),
        "tree": str(tree),
        "enabled": config.enabled,
        "paused": paused is not None,
        "paused_until": moment(paused.until if paused else None),
        "pause_notice": paused and paused.notice,
        "service": service and service.manager,
        "clients": [each.provider.name for each in agents if each.provider.gate in each.commands],
        "agents": [_agent(each, is_on=is_launchable and not (paused or config.is_moved)) for each in agents],
        "relay": relay_in_use(),
        "socket_path": str(project.socket),
        "state_dir": str(project.state),
        "rss_mb": None,
        "total_rss_mb": megabytes_with_children(pid) if pid else 0,
        "last_event_at": None,
        "problems": problems,
        "unknown_config_keys": list(config.unknown_keys),
        "coverage": coverage_report(project, config.settings) if config.enabled else [],
        "change_feeds": [],
        "team": store and store.read_or(None, team_report, config.server),
        "timeline": timeline_report(project),
        "search": None,
        "scanner": scanner_report(config.settings.content_scanner, answer),
        **history,
        **{key: value for key, value in told.items() if key != "scans"},
        # A daemon of an earlier release tells less.
        "pools": {name: pool | told.get("pools", {}).get(name, {}) for name, pool in pools.items()},
    }


def store_problems(project: Project, answer: Report | None, now: float) -> list[str]:
    problems = []
    if answer and answer["store_problem"]:
        problems.append(f"{project.store_file} cannot be written, so edits are not checked: {answer['store_problem']}.")
    if (aside := damage.latest_set_aside(project)) and now - aside[0] < _DAY_S:
        problems.append(
            f"The store was damaged, so a new, empty one is in use. The damaged file is kept as {aside[1]}."
        )
    return problems


def _git_problems(project: Project) -> list[str]:
    try:
        git.is_tracked(project.root / ".gitignore")  # any name makes git read its index
    except CannotRead as error:
        return [f"Git fails in this project, so shell writes are not checked: {one_line(str(error))}."]
    return []


def every_daemon() -> Report:
    """List all of this user's running daemons, with the memory that they use."""
    daemons: list[Report] = []
    for state in sorted((user_state_dir() / "projects").glob("*")):
        if (pid := lock.holder_in(state)) is not None:
            root = read_text(state / Project.ROOT_FILE)
            answer = daemon.probe(Project(Path(root))) if root else None
            daemons.append(
                {
                    "project": root or None,
                    "state_dir": str(state),
                    "pid": pid,
                    "liveness": "answering" if answer else "zombie" if root else "unknown",
                    "total_rss_mb": megabytes_with_children(pid),
                    **_memory_of(answer or {}),
                }
            )
    budgets = [each["memory_budget_mb"] for each in daemons if each["memory_budget_mb"]]
    return {
        "daemons": daemons,
        "total_rss_mb": round(sum(each["total_rss_mb"] for each in daemons), 1),
        "memory_budget_mb": min(budgets, default=None)
        or budget_mb(ConfigSource(current_project()).load().settings.memory_budget_mb),
    }


def _memory_of(answer: Report) -> Report:
    """Pick the memory figures out of a daemon's status. A daemon of an earlier release reports none."""
    pools = answer.get("pools", {})
    return {
        "warm_checkers": sum(
            len(pools[each.name]["workers"]) for each in (CHECKER_POOL, LINTER_POOL) if each.name in pools
        ),
        "stopped_for_memory": answer.get("stopped_for_memory", 0),
        "memory_budget_mb": answer.get("memory_budget_mb"),
    }


def _agent(hooked: Hooked, *, is_on: bool) -> Report:
    missing = "" if not hooked.commands else f" for {', '.join(hooked.missing_events)}"
    repair = "enable --scope user" if hooked.scope == "user" else "doctor --fix"
    uninstalled = f"It has no hook{missing}. Run: interlinked {repair}" if hooked.missing_events else ""
    return {
        "name": hooked.provider.name,
        "title": hooked.provider.title,
        "scope": hooked.scope,
        "protected": is_on and hooked.is_protected,
        "installed": bool(hooked.commands) and not hooked.missing_events,
        "trusted": bool(hooked.commands) and not hooked.distrust,
        "last_heard_at": moment(hooked.last_heard),
        "problem": hooked.out_of_reach or uninstalled or hooked.distrust or next(iter(hooked.unhooked_sessions), None),
        "remarks": hooked.remarks,
    }


def _history(store: Store | None, now: float) -> Report:
    """Summarise the recent activity record: hook latency, active agents and refusals."""
    events = {
        name for each in PROVIDERS.values() for name, hook in each.hooks.items() if hook.phase is Phase.BEFORE_TOOL
    }
    since = now - HISTORY_MINUTES * 60
    verdicts = store and store.read_or(None, timings.latest_verdicts, events, since, _MOST_VERDICTS)
    active = store and store.read_or(None, activity_queries.latest_of_each_agent, now - _ACTIVE_S, _MOST_AGENTS)
    refusals = store and store.read_or(None, activity_queries.latest_refusals, now - _DAY_S, _MOST_REFUSALS)
    minutes: list[list[float]] = [[] for _ in range(HISTORY_MINUTES)]
    # A hook that judges by itself spends most of its time on starting Python, which its record does not show.
    timed = [(at, took) for at, took, by_daemon in verdicts or () if by_daemon]
    for at, took in timed:
        minutes[min(int((at - since) // 60), HISTORY_MINUTES - 1)].append(took)
    ordered = sorted(took for _, took in timed)
    return {
        "latency": {
            "verdicts": len(ordered),
            "without_daemon": len(verdicts or ()) - len(timed),
            "p50_ms": round(median(ordered), 2) if ordered else None,
            "p99_ms": round(ordered[len(ordered) * 99 // 100], 2) if ordered else None,
            "p50_ms_by_minute": [round(median(each), 2) if each else None for each in minutes],
        },
        "active_agents": [as_json(each) for each in active or () if not ends_session(each.provider, each.event)],
        "recent_refusals": [as_json(each) for each in refusals or ()],
    }


def as_json(row: activity_queries.Row) -> Report:
    return row._asdict() | {
        "at": moment(row.at),
        "duration_ms": round(row.duration_ms, 2),
        "by_daemon": bool(row.by_daemon),
    }
