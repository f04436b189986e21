"""`interlinked report`."""

import contextlib
import signal
import time
import webbrowser
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click
import msgspec
from rich.text import Text

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.screen import BAD, GOOD, HEADING, WARNING, draw, hanging, plain
from interlinked_harness.cli.try_call import trial_of_call
from interlinked_harness.core.answers import Verdict as GuardVerdict
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, moment, one_line, printable
from interlinked_harness.report import records, verifying, writing
from interlinked_harness.report.building import Builder
from interlinked_harness.report.session import Session
from interlinked_harness.report.values import Report, Verdict
from interlinked_harness.report.verifying import Trial, Verification
from interlinked_harness.timeline import opening, trees
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.storage import Storage

_STYLES = {Verdict.VERIFIED: GOOD, Verdict.UNVERIFIED: WARNING, Verdict.FAILING: BAD}


@click.command(epilog="Example: interlinked report --open")
@click.option("--session", metavar="ID", help="Report on the session whose id starts with ID. Default: the latest.")
@click.option("--list", "lists", is_flag=True, help="List the sessions, each with its verdict.")
@click.option("--check", is_flag=True, help="Exit 1 unless the session is verified.")
@click.option("--markdown", is_flag=True, help="Print the report as Markdown, for a pull request.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the report to FILE as a web page, with diffs.",
)
@click.option("--open", "opens", is_flag=True, help="Write the report as a web page, and open it in your browser.")
@click.option(
    "--verify",
    is_flag=True,
    help="Run the tests from before the session against the current code, in a private copy of the project.",
)
@click.option("--command", metavar="COMMAND", help="The test command for --verify, if it cannot be detected.")
@json_option
def report(
    session: str | None,
    lists: bool,
    check: bool,
    markdown: bool,
    html: Path | None,
    opens: bool,
    verify: bool,
    command: str | None,
    as_json: bool,
) -> None:
    """Show what an agent's session changed, and whether that work is verified.

    Work is verified if the agent ran tests that passed on the final code, did not weaken tests or checks to get there,
    and left no errors unfixed. The verdict is VERIFIED, NOT VERIFIED or FAILING, with the reasons.
    """
    if lists and any((session, check, markdown, html, opens, verify)):
        raise click.UsageError("--list can only be combined with --json")
    if markdown and as_json:
        raise click.UsageError("--markdown cannot be combined with --json")
    if command and not verify:
        raise click.UsageError("--command needs --verify")
    project = current_project()
    if lists:
        _list(project, as_json=as_json)
        return
    config, agents = ConfigSource(project).load(), _sessions_named(project, session)
    with _timeline(project) as (storage, history), contextlib.closing(Store(project)) as store:
        builder = Builder(storage, history, store, config, _first_in_this_tree(agents, project, history))
        found, verification = builder.report(), None
        if verify:
            trial = verifying.trial_of(
                storage, builder, found, command or next(iter(config.settings.tests.commands), None)
            )
            verification = _run_verification(trial)
            builder.note_regressions(store, verification.regressions, time.time())
            found = builder.report()
        if html or opens:
            _write_page(found, storage, builder.session, html or project.state / "report.html", opens=opens)
    if as_json:
        show(True, msgspec.to_builtins(found) | ({"verification": asdict(verification)} if verification else {}), ())
    elif markdown:
        click.echo(printable("\n".join(writing.markdown(found))))
    else:
        draw(_lines(found, verification, is_brief=bool(html or opens)))
    if check and found.verdict is not Verdict.VERIFIED:
        raise SystemExit(1)


@contextlib.contextmanager
def _timeline(project: Project) -> Iterator[tuple[Storage, History]]:
    """Bring the timeline up to date, then open it for reading without its lock, so that no hook has to wait."""
    with opening.opened(project, ConfigSource(project).load(), current_tree(project)) as timeline:
        history = History(timeline.storage)
    with contextlib.closing(Storage(project)) as storage:
        storage.open()
        yield storage, history


def _sessions(project: Project) -> list[tuple[Agent, float]]:
    if not project.store_file.exists():
        return []
    with contextlib.closing(Store(project)) as store:
        return store.read(records.latest_first)


def _first_in_this_tree(agents: list[Agent], project: Project, history: History) -> Agent:
    """Choose the first session that has not worked only in other worktrees, or else the first of all."""
    elsewhere = trees.steps_elsewhere(history, trees.starting_with(current_tree(project), project))
    there = {step.agent.parent for step in history.steps.values() if step.agent and step.id in elsewhere}
    here = {step.agent.parent for step in history.steps.values() if step.agent and step.id not in elsewhere}
    return next((agent for agent in agents if agent in here or agent not in there), agents[0])


def _sessions_named(project: Project, name: str | None) -> list[Agent]:
    """Return the one session that has this name, or with no name all of them, the latest first."""
    agents = [agent for agent, _ in _sessions(project)]
    if not agents:
        raise Refused(f"no session has changed a file or run a test here in the last {records.DAYS_KEPT} days")
    if name is None:
        return agents
    matching = [each for each in agents if each.session == name][:1] or [
        each for each in agents if each.session.startswith(name)
    ]
    if len(matching) != 1:
        problem = f"{len(matching)} sessions start with" if matching else "there is no session"
        raise Refused(f"{problem} {name}; see `interlinked report --list`")
    return matching


def _list(project: Project, *, as_json: bool) -> None:
    rows, lines, sessions = [], [], _sessions(project)
    if sessions:
        config, width = ConfigSource(project).load(), max(len(one_line(agent.session)) for agent, _ in sessions)
        with _timeline(project) as (storage, history), contextlib.closing(Store(project)) as store:
            for agent, at in sessions:
                found = Builder(storage, history, store, config, agent).report()
                facts = {"verdict": found.verdict, "reasons": found.reasons, "files": len(found.files)}
                rows.append({"session": agent.session, "provider": agent.provider, "at": moment(at), **facts})
                verdict = f"{writing.HEADLINES[found.verdict]:<12}  {count(len(found.files), 'file')}"
                name = f"{one_line(agent.session):<{width}}"
                lines.append(f"{datetime.fromtimestamp(at):%b %d %H:%M}  {name}  {_title(found)}  {verdict}")
    show(as_json, {"sessions": rows}, lines or ["No session has changed a file or run a test here."])


def _run_verification(trial: Trial) -> Verification:
    """Run the tests for --verify, unless the guard would refuse their command."""
    answer = trial_of_call(trial.project, "Bash", {"command": trial.command}, trial.folder).answer
    if answer.verdict is not GuardVerdict.ALLOW:
        raise Refused(f"the guard stops `{trial.command}`, so nothing was run:\n{answer.reason.splitlines()[0]}")
    notice = f"Running `{trial.command}` in a private copy. Tests there can still reach databases and other services."
    click.echo(printable(notice), err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the copy is removed then too
    return verifying.verify(trial)


def _write_page(found: Report, storage: Storage, session: Session, file: Path, *, opens: bool) -> None:
    from interlinked_harness.report import page  # its libraries are slow to import

    replace_file(file, page.page_of(found, storage, session.history, session.root).encode())
    click.echo(printable(f"The page is {file.absolute()}"), err=True)
    if opens and not webbrowser.open(file.absolute().as_uri()):
        click.echo("No browser could be started. Open the file yourself.", err=True)


def _title(found: Report) -> str:
    return PROVIDERS[found.provider].title if found.provider in PROVIDERS else found.provider


def _lines(found: Report, verification: Verification | None, *, is_brief: bool) -> Iterator[Text]:
    yield hanging(
        plain(f"{writing.HEADLINES[found.verdict]}  ", _STYLES[found.verdict]), f"{writing.verdict_in_words(found)}."
    )
    yield plain(f"{_title(found)}, session {one_line(found.session)}, {count(len(found.files), 'file')} changed.")
    if verification and not verification.regressions:
        older = f", and {verification.failed} failed without the session's edits too" if verification.failed else ""
        yield hanging(
            Text(), f"Of the tests at the session's start, {verification.passed} passed on the present code{older}."
        )
    if is_brief:
        return
    for title, lines in writing.sections(found):
        yield from (Text(), plain(title, HEADING))
        yield from (hanging(plain("  "), line, further=2) for line in lines)
