"""Picks the best few pieces of advice that an agent has not had yet, and notes what its call does."""

from collections.abc import Iterator

from interlinked_harness.checks.advice import patterns, propagation, session, surroundings, testing
from interlinked_harness.checks.advice.habits import Visit
from interlinked_harness.checks.advice.tip import Occasion, Tip, When, told
from interlinked_harness.checks.coverage import is_checked, is_off_as_extra_advice, switches
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.effects import UNKNOWN, Write
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import not_checked, printable
from interlinked_harness.graph.summary import TREE, Summary, summaries_of
from interlinked_harness.guard.exposure import shown_reads

TIPS = (*surroundings.TIPS, *testing.TIPS, *session.TIPS, *propagation.TIPS, *patterns.TIPS)

_FROM_HISTORY = {tip.id for tip in patterns.TIPS}
_MOST_FILES = 8
_LONGEST_TIP = 500
_VIEWERS = ("cat", "bat", "nl", "head", "tail", "sed")


def active_tips(settings: Settings) -> list[Tip]:
    chosen = switches(settings)
    tips = [tip for tip in TIPS if chosen.get(tip.id, True)]
    if all(tip.id not in _FROM_HISTORY for tip in tips):
        return tips
    # To switch `error_history` off is to switch off all that is drawn from it.
    has_history = settings.error_memory.enabled and (
        chosen["error_history"] or is_off_as_extra_advice("error_history", settings)
    )
    return [tip for tip in tips if has_history or tip.id not in _FROM_HISTORY]


def advice_for(situation: Situation, visits: list[Visit]) -> Answer:
    """Return the advice for a call, and add the call's reads to `visits`. Raises StoreError.

    The answer is a refusal only under `test_first_mode: enforce`.
    """
    settings = situation.config.settings
    tips, occasions = active_tips(settings), list(_occasions(situation))
    visits += (at.reading for at in occasions if at.when in When.READ | When.SKIM)
    unchecked = _add_summaries(situation, occasions, [tip for tip in tips if tip.needs_graph])
    for at in occasions:
        demand = testing.demand_for_a_test(at) if testing.TIP in tips else ""
        if demand and not situation.knows(fact := told(testing.TIP.id, at.path)):
            situation.new_facts.append(fact)
            reason = f"[interlinked:{testing.TIP.id}] {excerpt(demand)} If it needs none, send this call again."
            return Answer(Verdict.BLOCK, reason, testing.TIP.id)
    offered = {
        told(tip.id, once_for): (tip, message)
        for at in (Occasion(situation, When.CALL), *occasions)
        for tip in tips
        if at.when in tip.when and tip.score >= settings.suggestion_threshold and not (tip.needs_graph and unchecked)
        for once_for, message in tip.give(at)
    }
    fresh = sorted((fact for fact in offered if not situation.knows(fact)), key=lambda fact: -offered[fact][0].score)
    situation.new_facts += (best := fresh[: settings.suggestion_limit])
    lines = [
        f"[interlinked:{tip.id}] [heuristic] {excerpt(text, _LONGEST_TIP)}"
        for tip, text in map(offered.__getitem__, best)
    ]
    # By default the checks after the edit cover the same ground, and say so themselves if they lack the graph.
    return Answer(context=(*(unchecked if settings.advice == "all" else ()), *lines))


def _occasions(situation: Situation) -> Iterator[Occasion]:
    """Yield an occasion for each project file that the call reads, writes or deletes, up to a limit."""
    effects = situation.effects
    reads = (each for each in shown_reads(situation) if each.by is None or each.by.program in _VIEWERS)
    touched: list[tuple[str, When, Write | None]] = [(each.path, When.EDIT, each) for each in effects.writes]
    touched += ((each.path, When.DELETE, None) for each in effects.deletes if not (each.pattern or each.remote))
    for read in reads:
        is_whole = not read.is_partial and (read.by is None or [each.program for each in effects.commands] == ["cat"])
        touched.append((read.path, When.READ if is_whole else When.SKIM, None))
    seen = set()
    for named, when, write in touched[:_MOST_FILES]:
        path = "" if UNKNOWN in named or named.startswith("/dev/") else situation.real(named)
        tree = git.tree_of(path, situation.root) if path.startswith("/") and printable(path) == path else None
        if tree and path not in seen and is_checked(path, tree, situation.config.settings):
            seen.add(path)
            is_glob = write and (write.pattern or "*" in named)
            if regular_size(path) is not None or (write and not is_glob):
                yield Occasion(situation, When.CREATE if regular_size(path) is None else when, path, tree, write)


def _add_summaries(situation: Situation, occasions: list[Occasion], tips: list[Tip]) -> tuple[str, ...]:
    """Give each occasion the import graph's summary of its file. Returns a NOT CHECKED line if there is no graph."""
    wanting = [
        at
        for at in occasions
        if at.is_code and at.when is not When.READ and situation.config.settings.structural_checks.enabled
    ]
    for tree in {at.tree for at in wanting}:
        own = [at for at in wanting if at.tree == tree]
        # Until a new worktree has a graph, the main checkout's is near enough.
        found = (
            summaries_of(situation.project.caches, each, [at.name for at in own]) for each in (tree, situation.root)
        )
        summaries = next(filter(None, found), None)
        if summaries is None:
            ids = [tip.id for tip in tips if any(at.when in tip.when and at.when is not When.SKIM for at in own)]
            return (not_checked(", ".join(ids), "the import graph is not built yet"),) if ids else ()
        for at in own:
            at.summary, at.of_tree = summaries.get(at.name, Summary()), summaries[TREE]
    return ()
