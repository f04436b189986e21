"""What the scanner's findings do to a call, and to the agent that has read them."""

import sqlite3
import time
from collections.abc import Sequence

from msgspec import structs

from interlinked_harness.core.answers import Answer, Lessons, Ruling, Verdict
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.sensitivity import Level, Taint
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.outline import outline_of
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store import activity, facts, queued_messages
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import not_checked
from interlinked_harness.guard import taints
from interlinked_harness.guard.refusals import stopped
from interlinked_harness.privacy import disclosure, parts
from interlinked_harness.privacy.disclosure import Flagged, Mask
from interlinked_harness.privacy.findings import counted
from interlinked_harness.privacy.sensitivity import level_of
from interlinked_harness.privacy.spans import Span

RULE_ID, READ_RULE_ID = "harness-privacy", "harness-privacy-read"
# Tallies. They differ if a daemon has ended in the middle of a scan.
BEGUN, ENDED = "scans begun", "scans ended"


def is_on(config: Config) -> bool:
    return config.settings.content_scanner.enabled


def scans_call(event: Event, ruling: Ruling, config: Config) -> bool:
    may_run = event.phase is Phase.BEFORE_TOOL and ruling.answer.verdict is not Verdict.BLOCK
    is_due = is_on(config) and may_run and not event.by_person
    return bool(is_due and event.call and parts.is_outbound(event.call, config.settings.content_scanner.scan_points))


def scans_result(event: Event, config: Config) -> bool:
    is_due = is_on(config) and event.phase is Phase.AFTER_TOOL and not event.by_person
    return bool(is_due and event.call and parts.is_inbound(event.call, config.settings.content_scanner.scan_points))


def unscanned(cause: str, what: str = "this call") -> str:
    return not_checked(f"privacy scan of {what}", cause)


def with_findings(
    ruling: Ruling, flagged: Sequence[Flagged], event: Event, project: Project, config: Config, store: Store
) -> Ruling:
    mask, guards = Mask(flagged), ruling.answer
    try:
        place = f"The person can read all of it in {disclosure.keep_pending(project, flagged)}"
    except OSError as error:
        place = f"It could not be saved for the person to read: {error}"
    lines = (
        f"[interlinked:{RULE_ID}] This call seems to carry private data {counted(_spans(flagged))}.",
        *disclosure.previews(flagged, mask),
        place,
        "Leave it out, or use invented values such as jane.doe@example.com.",
        *filter(None, [mask.hide(guards.reason)]),
    )
    asked = Answer(Verdict.ASK, "\n".join(lines), RULE_ID, tuple(map(mask.hide, guards.context)), (), guards.rewritten)
    stop = stopped(asked, event, config, store, Effects())
    if stop.refusal:
        return structs.replace(stop, refusal=structs.replace(stop.refusal, subject=excerpt(outline_of(event), 200)))
    # What the guard would remember of a command may quote it.
    about_files = tuple(each for each in ruling.lessons.facts if each.startswith(("seen ", "wrote ")))
    lessons = structs.replace(ruling.lessons, facts=about_files, step=None)
    answer = structs.replace(stop.answer, rewritten=guards.rewritten)
    due = tuple(
        structs.replace(each, reason=f"before {excerpt(mask.hide(outline_of(event)), 200)}")
        for each in ruling.checkpoints
    )
    return structs.replace(ruling, answer=answer, lessons=lessons, spends=stop.spends, checkpoints=due)


def level_reached(flagged: Sequence[Flagged]) -> Level:
    return max((Level.PUBLIC, *(level_of(*each) for each in flagged)), key=lambda each: each.rank)


def note_read(db: sqlite3.Connection, event: Event, flagged: Sequence[Flagged], level: Level, problem: str) -> None:
    now, source = time.time(), excerpt(outline_of(event) or (event.call.name if event.call else ""), 200)
    facts.remember(db, event.agent.parent, Lessons(tallies=(ENDED,)), now)
    texts = [unscanned(problem, f"what came from {source}")] * bool(problem)
    if level is not Level.PUBLIC:
        taints.add(db, event.agent, Taint(level, source, by_name_alone=False), now)
        text = f"[interlinked:{READ_RULE_ID}] {source} gave you private data {counted(_spans(flagged))}."
        answer = Answer(rule_id=READ_RULE_ID, context=(text,))
        activity.record(db, [activity.Entry(now, event, answer, 0, by_daemon=True, is_private=True)])
        texts.append(f"{text} This session is now {level.value}.")
    if texts:
        queued_messages.add(db, event.agent, texts, now)


def scans_not_ended(db: sqlite3.Connection, event: Event) -> int:
    return facts.tally(db, event.agent.parent, BEGUN) - facts.tally(db, event.agent.parent, ENDED)


def _spans(flagged: Sequence[Flagged]) -> list[Span]:
    return [span for each in flagged for span in each.spans]
