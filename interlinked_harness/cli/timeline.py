"""`interlinked timeline`, and `interlinked timeline forget`."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import click

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.timeline_parts import (
    caller_of,
    full_path,
    has_history,
    headline,
    require_a_person,
    session_option,
    this_timeline,
)
from interlinked_harness.cli.times import Moment
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.text import count, listed, moment, one_line
from interlinked_harness.timeline import contents, first_checkpoints, forgetting, git_undo, selection
from interlinked_harness.timeline.diffs import name_of
from interlinked_harness.timeline.steps import History, net_changes
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import Change, Step, kind_of_change

_LETTERS = {"added": "A", "modified": "M", "deleted": "D"}
_MOST_FILES_LISTED = 8
_MOST_STEPS_LISTED = 50

Entry = dict[str, Any]


class _WithForget(click.Command):
    """`timeline` takes a path, so it cannot be an ordinary group of commands."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        if args[:1] == ["forget"]:
            return forget.make_context(f"{info_name} forget", args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


@click.command(cls=_WithForget, epilog="Example: interlinked timeline --since 2h src/app.py")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@session_option
@click.option("--since", type=Moment(), help="Only steps since this time, such as 30m (ago) or 2026-03-01T14:30.")
@click.option(
    "--all",
    "lists_all",
    is_flag=True,
    help=f"List everything, not just the last {_MOST_STEPS_LISTED} steps and {_MOST_FILES_LISTED} files of each.",
)
@json_option
def timeline(paths: tuple[str, ...], session: str | None, since: float | None, lists_all: bool, as_json: bool) -> None:
    """List the steps that changed files, oldest first. With a PATH, list only those that changed it.

    A step is one call by an agent, or the changes made between two calls. `interlinked diff STEP` shows a step,
    `interlinked undo STEP` reverses it, and `interlinked timeline forget PATH` erases every saved copy of a file.
    """
    if not has_history():
        show(as_json, {"steps": []}, ["No step has been recorded in this project yet."])
        return
    tops, root = [full_path(each) for each in paths], current_tree(current_project())
    with this_timeline() as opened:
        history, storage = History(opened.storage), opened.storage
        steps = list(history.steps.values())
        if session is not None:
            steps = selection.steps_of_session(history, session, caller_of(opened))
        steps = [step for step in steps if step.at >= (since or 0) and _touches(history.changes[step.id], tops)]
        entries = [_entry(storage, root, history, step) for step in steps]
    start = 0 if lists_all else max(0, len(steps) - _MOST_STEPS_LISTED)
    lines = list(_lines(steps[start:], entries[start:], root, lists_all=lists_all))
    if start:
        lines.insert(0, f"{count(start, 'earlier step')} not listed. To see them, add --all.\n")
    show(as_json, {"steps": entries}, lines or ["No step matches." if history.steps else "Nothing has changed yet."])


@click.command(epilog="Example: interlinked timeline forget .env")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@json_option
def forget(paths: tuple[str, ...], as_json: bool) -> None:
    """Erase every saved copy of a file, or of the files in a folder. The files themselves are not touched."""
    with this_timeline() as opened:
        require_a_person(opened)
        first_checkpoints.take_in(opened.storage)
        erased, others = forgetting.forget(opened.storage, [full_path(each) for each in paths], time.time())
    names = [name_of(path, opened.storage.root) for path in others]
    lines = [f"Erased {count(erased, 'saved version')}."]
    if names:
        lines.append(f"The same content is still saved under {listed(names, 10)}. Forget those too to erase it.")
    lines.append("A file is saved again when it next changes, unless your personal `timeline.exclude` names it.")
    show(as_json, {"erased": erased, "also_saved_as": names}, lines)


def _touches(changes: Sequence[Change], tops: Sequence[str]) -> bool:
    return not tops or any(is_within(change.path, top) for change in changes for top in tops)


def _entry(storage: Storage, root: str, history: History, step: Step) -> Entry:
    files, folders = [], []
    for change in net_changes(history.changes[step.id]):
        before, after, path = change.before, change.after, change.path.removeprefix(f"{root}/")
        if change.is_of_a_folder:
            folders.append({"path": path, "change": kind_of_change(existed=before.exists, exists=after.exists)})
        else:
            kind = kind_of_change(existed=bool(before.content), exists=bool(after.content))
            is_saved = before.content in ("", after.content) or contents.how_kept(storage, before.content) is not None
            files.append({"path": path, "change": kind, "can_undo": is_saved})
    return {
        "id": str(step.id),
        "at": moment(step.at),
        "session": step.agent and step.agent.session,
        "provider": step.agent and step.agent.provider,
        "turn": step.turn or None,
        "tool": step.tool,
        "subject": step.subject,
        "files": files,
        "folders": folders,
        "git": git_undo.labels(history.git_changes[step.id]),
        "can_undo": all(each["can_undo"] for each in files),
        "is_certain": step.is_certain,
        "is_undone": all(map(history.is_undone, history.all_of(step.id))),
    }


def _lines(steps: Sequence[Step], entries: Sequence[Entry], root: str, *, lists_all: bool) -> Iterator[str]:
    heading = ""
    for step, entry in zip(steps, entries, strict=True):
        if step.agent and heading != (own := _heading(step)):
            yield f"\n{own}" if step is not steps[0] else own
            heading = own
        remarks = [
            remark
            for remark, applies in (
                ("by a person", step.tool and not step.agent),
                ("undone", entry["is_undone"]),
                ("may include changes by others", not step.is_certain),
                ("cannot be undone in full", not entry["can_undo"]),
            )
            if applies
        ]
        remark = f"  [{'; '.join(remarks)}]" if remarks else ""
        at = datetime.fromtimestamp(step.at)
        yield f"{step.id:>5}  {at:%b %d %H:%M:%S}  {one_line(headline(step, root), 100)}{remark}"
        yield from (f"         {line}" for line in _changes(entry, root, lists_all=lists_all))


def _heading(step: Step) -> str:
    assert step.agent
    provider = PROVIDERS.get(step.agent.provider)
    title = provider.title if provider else step.agent.provider
    return f"{title}, session {one_line(step.agent.session)}, turn {step.turn}"


def _changes(entry: Entry, root: str, *, lists_all: bool) -> Iterator[str]:
    files = sorted(entry["files"], key=lambda each: each["can_undo"])
    files = files or [{**each, "path": f"{each['path']}/", "can_undo": True} for each in entry["folders"]]
    shown = files if lists_all else files[:_MOST_FILES_LISTED]
    for each in shown:
        note = "" if each["can_undo"] else "  (cannot be undone: its earlier content is not saved)"
        yield f"{_LETTERS[each['change']]} {name_of(each['path'], root)}{note}"
    if len(files) > len(shown):
        yield f"and {len(files) - len(shown)} more"
    if entry["git"]:
        yield f"git: {listed(entry['git'], 4)}"
