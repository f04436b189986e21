"""Renders the status report as one screen."""

from collections.abc import Iterator
from datetime import UTC, datetime

from rich.text import Text

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.diagnosis.coverage import coverage_lines
from interlinked_harness.cli.diagnosis.report import HISTORY_MINUTES, Report
from interlinked_harness.cli.diagnosis.scanner import scanner_line
from interlinked_harness.cli.diagnosis.timeline import timeline_lines
from interlinked_harness.cli.screen import BAD, GOOD, HEADING, QUIET, WARNING, clipped, hanging, plain
from interlinked_harness.core.events import Phase
from interlinked_harness.core.text import count, one_line

_BARS = "▁▂▃▄▅▆▇█"
_MOST_ROWS = 3
_LABEL = 13
_PHASES = {
    Phase.SESSION_START: "started a session",
    Phase.PROMPT: "got a prompt",
    Phase.SUBAGENT_STOP: "ended a subagent",
    Phase.STOP: "ended its turn",
}


def dashboard(report: Report) -> Iterator[Text]:
    sections = (
        _protection(report),
        _problems(report),
        _coverage(report),
        _timeline(report),
        _pools(report),
        _latency(report),
        _team(report),
        _scanner_and_search(report),
        _activity(report),
    )
    for number, lines in enumerate(filter(None, map(list, sections))):
        if number > 0:
            yield Text()
        yield from lines


def daemon_list(report: Report) -> Iterator[Text]:
    yield plain(f"{'pid':>8}  {'memory':>8}  {'checkers':>8}  {'state':<10} project", HEADING)
    for each in report["daemons"]:
        state = plain("SILENT    ", BAD) if each["liveness"] == "zombie" else plain(f"{each['liveness']:<10}")
        start = plain(f"{each['pid']:>8}  {each['total_rss_mb']:>5.0f} MB  {each['warm_checkers']:>8}  ") + state + " "
        yield start + one_line(each["project"] or each["state_dir"])
    yield plain(f"{count(len(report['daemons']), 'daemon')}, {report['total_rss_mb']:.0f} MB with workers and tools.")
    stopped = sum(each["stopped_for_memory"] for each in report["daemons"])
    kept = f" To stay within it, they have stopped {count(stopped, 'idle worker')}." if stopped else ""
    yield plain(f"Their memory budget is {report['memory_budget_mb']} MB (memory_budget_mb).{kept}")


def _label(text: str) -> Text:
    return plain(f"{text:<{_LABEL}}", HEADING)


def _protection(report: Report) -> Iterator[Text]:
    for agent in report["agents"]:
        verdict = plain("protected      ", GOOD) if agent["protected"] else plain("NOT PROTECTED  ", BAD)
        heard = f"heard from {ago(agent['last_heard_at'])}" if agent["last_heard_at"] else "no call from it yet"
        facts = ["installed" if agent["installed"] else "not installed"]
        if agent["installed"] and not agent["trusted"]:  # some agents do not let us see that they do trust a project
            facts.append("not trusted")
        if agent["scope"] == "user":
            facts[0] += " for the user"
        yield _label(agent["title"]) + verdict + ", ".join((*facts, heard))
        yield from (hanging(_label(""), each) for each in (agent["problem"], *agent["remarks"]) if each)
    if not report["agents"]:
        yield _label("Agents") + plain("NOT PROTECTED  ", BAD) + "no hooks. Run: interlinked enable"
    yield _daemon(report)
    yield _label("Project") + one_line(report["project"])
    if report["tree"] != report["project"]:
        yield _label("Worktree") + one_line(report["tree"])


def _daemon(report: Report) -> Text:
    if report["paused"]:
        return hanging(_label("Daemon") + plain("PAUSED  ", BAD), report["pause_notice"])
    if report["liveness"] == "zombie":
        advice = f"pid {report['pid']}. Edits are not checked. Run: interlinked harness restart"
        return hanging(_label("Daemon") + plain("NOT ANSWERING  ", BAD), advice)
    if not report["running"]:
        return _label("Daemon") + plain("not running", WARNING) + ("; a hook will start it" if report["agents"] else "")
    facts = [f"pid {report['pid']}", f"{report['total_rss_mb']:.0f} MB in all"]
    facts += ["with slower hooks, as no C compiler was found at install"] if report["relay"] == "python" else []
    facts += ["shared by the projects that are not enabled"] if report["is_shared"] else []
    facts += [f"started {ago(report['started_at'])}"] if report.get("started_at") else []
    facts += [f"under {report['service']}"] if report.get("under_service") else []
    facts += [f"woke from sleep {ago(report['woke_at'])}"] if report.get("woke_at") else []
    return hanging(_label("Daemon") + plain("running", GOOD) + ", ", ", ".join(facts))


def _problems(report: Report) -> Iterator[Text]:
    yield from (hanging(plain("Problem: ", BAD), each) for each in report["problems"])
    for feed in (each for each in report["change_feeds"] if each["problem"]):
        yield hanging(Text(), f"Changes in {feed['tree']} are found by `git status`: {feed['problem']}.")
    if report["unknown_config_keys"]:
        yield hanging(plain("Keys that have no effect: ", WARNING), ", ".join(report["unknown_config_keys"]))


def _coverage(report: Report) -> Iterator[Text]:
    for number, line in enumerate(coverage_lines(report["coverage"])):
        yield hanging(_label("Coverage" if number == 0 else ""), line)


def _timeline(report: Report) -> Iterator[Text]:
    if report["timeline"]:
        for number, line in enumerate(timeline_lines(report["timeline"])):
            yield hanging(_label("Timeline" if number == 0 else ""), line)


def _pools(report: Report) -> Iterator[Text]:
    if not report["running"] or report["is_shared"]:
        return
    signs_of_use = ("workers", "done", "queued", "restarts", "not_checked")
    used = {name: pool for name, pool in report["pools"].items() if any(pool[key] for key in signs_of_use)}
    if not used:
        return
    row = "{:<11}{:>8}{:>5}{:>6}{:>8}{:>8}{:>9}{:>9}{:>13}"
    yield plain(
        row.format("Pool", "workers", "busy", "queue", "wait", "run", "memory", "restarts", "not checked"), HEADING
    )
    for name, pool in used.items():
        workers = pool["workers"]
        times = (_duration(pool[key] and pool[key]["p50"]) for key in ("wait_ms", "run_ms"))
        busy, memory = sum(each["state"] == "busy" for each in workers), sum(each["rss_mb"] for each in workers)
        cells = (f"{len(workers)}/{pool['size']}", busy, pool["queued"], *times, f"{memory:.0f} MB")
        yield plain(row.format(name, *cells, pool["restarts"], pool["not_checked"]))
        if pool["last_failure"]:
            yield clipped(plain("  last restart: ", WARNING), pool["last_failure"])
        for cause, times_seen in list(pool["not_checked_by_cause"].items())[:_MOST_ROWS]:
            yield clipped(plain(f"  {times_seen} NOT CHECKED so far: ", WARNING), cause)
    for name, pool in report["pools"].items():
        if pool["is_bottleneck"]:
            yield plain(f"The {name} pool is the bottleneck: jobs wait while all its workers are busy.", WARNING)
            yield plain(f"  Run: interlinked harness scale {name}={pool['size'] + 1}")


def _latency(report: Report) -> Iterator[Text]:
    latency = report["latency"]
    if latency["verdicts"]:
        minutes = latency["p50_ms_by_minute"]
        top = max(filter(None, minutes), default=1)
        plot = "".join("·" if each is None else _BARS[round(each / top * (len(_BARS) - 1))] for each in minutes)
        spread = f"p50 {_duration(latency['p50_ms'])}, p99 {_duration(latency['p99_ms'])}"
        yield _label("Hook latency") + f"{spread}  " + plain(plot, GOOD) + plain(f" {HISTORY_MINUTES} min", QUIET)
    if slow := latency["without_daemon"]:
        note = f"{count(slow, 'call')} in the last {HISTORY_MINUTES} min had no daemon, which makes a hook far slower"
        yield _label("" if latency["verdicts"] else "Hook latency") + plain(note, QUIET)


def _scanner_and_search(report: Report) -> Iterator[Text]:
    if (scanner := report["scanner"])["enabled"]:
        yield hanging(_label("Privacy"), scanner_line(scanner))
    if (search := report["search"]) and (search["state"] != "unused" or search["problem"]):
        counts = f"{search['narrowed']} narrowed, {search['passed_through']} passed through"
        yield hanging(_label("Search"), search["problem"] or f"the index is {search['state']}; {counts}")


def _team(report: Report) -> Iterator[Text]:
    if not (team := report["team"]):
        return
    here = sum(each["whose"] == "here" for each in team["reservations"])
    held = f"{count(here, 'file')} reserved here"
    if link := team["link"]:
        state = plain("connected", GOOD) if link["connected"] else plain("NOT CONNECTED", WARNING)
        waiting = f", {count(link['queued_events'], 'event')} queued" if link["queued_events"] else ""
        yield hanging(_label("Team") + state + ", ", f"{held}, {len(team['reservations']) - here} elsewhere{waiting}")
        if not link["connected"]:
            yield clipped(_label(""), f"{link['url']}: {link['problem']}")
    elif here and len(report["active_agents"]) > 1:  # an agent that works alone is in nobody's way
        yield _label("Team") + f"no server, {held}"
    yield from (hanging(plain("Alert: ", WARNING), each) for each in team["alerts"])


def _activity(report: Report) -> Iterator[Text]:
    agents = report["active_agents"]
    for number, each in enumerate(agents[:_MOST_ROWS]):
        who = f"{each['provider']} {one_line(each['agent_id'] or each['session'])[:8]}"
        doing = f"{each['tool'] or _in_words(each['provider'], each['event'])} {_relative(each['subject'], report)}"
        label = _label("Active" if number == 0 else "")
        yield clipped(label + f"{ago(each['at']):<11}{who:<17}", doing)
    if len(agents) > _MOST_ROWS:
        yield _label("") + f"and {len(agents) - _MOST_ROWS} more"
    for number, each in enumerate(report["recent_refusals"][:_MOST_ROWS]):
        label = _label("Refused" if number == 0 else "")
        start = label + f"{ago(each['at']):<11}" + plain(one_line(each["rule_id"], 40), WARNING)
        yield clipped(start + (" (asked)  " if each["verdict"] == "ask" else "  "), _relative(each["subject"], report))


def _in_words(provider: str, event: str) -> str:
    hook = PROVIDERS[provider].hooks.get(event) if provider in PROVIDERS else None
    return _PHASES.get(hook.phase, event) if hook else event


def _relative(subject: str, report: Report) -> str:
    return subject.removeprefix(f"{report['project']}/")


def _duration(ms: float | None) -> str:
    if ms is None:
        return "-"
    if ms < 10:
        return f"{ms:.1f} ms"
    if ms < 1000:
        return f"{ms:.0f} ms"
    return f"{ms / 1000:.1f} s"


def ago(moment: str) -> str:
    seconds = max(0, (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds())
    size, unit = next((each for each in ((86_400, "d"), (3600, "h"), (60, "min")) if seconds >= each[0]), (1, "s"))
    return f"{seconds // size:.0f} {unit} ago"
