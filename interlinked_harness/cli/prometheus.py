"""The status report in Prometheus's text format."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from interlinked_harness.cli.diagnosis.report import Report

_Sample = tuple[str, dict[str, str], float]  # a metric's name, its labels and its value

_HELP = {
    "up": "Whether the daemon answers",
    "paused": "Whether the harness is paused",
    "problems": "Problems with the config, the hooks or the store",
    "memory_bytes": "Resident memory of the daemon, its workers and their tools",
    "active_agents": "Agents heard from in the last five minutes",
    "agent_protected": "Whether the agent would run the hooks",
    "agent_last_heard_timestamp_seconds": "When the agent last called a hook",
    "verdict_seconds": "Time to a verdict, over the last half hour",
    "pool_size": "Most workers",
    "pool_workers": "Workers, by state",
    "pool_queued": "Jobs that are waiting",
    "pool_bottleneck": "Whether jobs have lately waited for want of workers",
    "pool_memory_bytes": "Resident memory of the workers and their tools",
    "pool_wait_seconds": "Time in the queue, of the latest jobs",
    "pool_run_seconds": "Time in a worker, of the latest jobs",
    "pool_jobs_total": "Jobs done",
    "pool_restarts_total": "Workers lost",
    "pool_not_checked_total": "Jobs with no verdict, by cause",
}


class _Status(Collector):
    def __init__(self, report: Report) -> None:
        self._report = report

    def collect(self) -> Iterable[Metric]:
        families = {}
        for name, meaning in _HELP.items():
            kind = "counter" if name.endswith("_total") else "gauge"
            families[name] = Metric(f"interlinked_{name.removesuffix('_total')}", f"{meaning}.", kind)
        for name, labels, value in _samples(self._report):
            families[name].add_sample(f"interlinked_{name}", {"project": self._report["project"], **labels}, value)
        return families.values()


def metrics(report: Report) -> list[str]:
    """Return the report as lines of the text format."""
    return generate_latest(_Status(report)).decode().removesuffix("\n").split("\n")


def _samples(report: Report) -> Iterator[_Sample]:
    yield from (
        ("up", {}, report["running"]),
        ("paused", {}, report["paused"]),
        ("problems", {}, len(report["problems"])),
    )
    yield from (
        ("memory_bytes", {}, report["total_rss_mb"] * 2**20),
        ("active_agents", {}, len(report["active_agents"])),
    )
    for agent in report["agents"]:
        yield "agent_protected", {"agent": agent["name"]}, agent["protected"]
        if heard := agent["last_heard_at"]:
            yield (
                "agent_last_heard_timestamp_seconds",
                {"agent": agent["name"]},
                datetime.fromisoformat(heard).timestamp(),
            )
    if report["latency"]["verdicts"]:
        for rank in ("p50", "p99"):
            yield "verdict_seconds", {"percentile": rank[1:]}, report["latency"][f"{rank}_ms"] / 1000
    for name, pool in report["pools"].items():
        yield from ((f"pool_{metric}", {"pool": name, **labels}, value) for metric, labels, value in _of_pool(pool))


def _of_pool(pool: Report) -> Iterator[_Sample]:
    keys = {
        "size": "size",
        "queued": "queued",
        "bottleneck": "is_bottleneck",
        "jobs_total": "done",
        "restarts_total": "restarts",
    }
    yield from ((metric, {}, pool[key]) for metric, key in keys.items())
    yield "memory_bytes", {}, sum(each["rss_mb"] for each in pool["workers"]) * 2**20
    for state in ("starting", "idle", "busy"):
        yield "workers", {"state": state}, sum(each["state"] == state for each in pool["workers"])
    for kind in ("wait", "run"):
        yield from (
            (f"{kind}_seconds", {"percentile": rank[1:]}, ms / 1000) for rank, ms in (pool[f"{kind}_ms"] or {}).items()
        )
    yield from (("not_checked_total", {"cause": cause}, times) for cause, times in pool["not_checked_by_cause"].items())
