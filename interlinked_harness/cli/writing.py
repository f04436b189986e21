"""`interlinked write`, `multi-edit` and `verify-changeset`."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import NoReturn

import click
import msgspec

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.text import count, one_line, printable
from interlinked_harness.transactions import manifests
from interlinked_harness.transactions.commit import commit
from interlinked_harness.transactions.judging import Failure, Judge
from interlinked_harness.transactions.manifests import MOST_BYTES, Aborted, Change, Code
from interlinked_harness.transactions.proposal import propose

_NOT_EDITED = {"ok": False, "file_changes_applied": []}


class _Transaction:
    """A set of proposed file changes, which are checked together and then written all or none."""

    def __init__(self, changes: Sequence[Change], *, may_repeat: bool, may_leave: bool = False) -> None:
        self._began, self._project, self._may_leave = time.monotonic(), current_project(), may_leave
        root = None if may_leave else str(self._project.root)
        self._targets = propose(changes, os.getcwd(), root, may_repeat=may_repeat)
        config = ConfigSource(self._project).load()
        for problem in config.problems:
            click.echo(printable(f"Problem: {problem}"), err=True)
        self._judge = Judge(self._targets, self._project, config, os.getcwd())
        self.failures: list[Failure] = []
        self.changed = [each.name for each in self._targets if each.is_changed]

    @property
    def passes(self) -> bool:
        return all(each.severity != "error" for each in self.failures)

    def verify(self, *, with_warnings: bool = False) -> None:
        self.failures = self._judge.failures(with_warnings=with_warnings, may_leave=self._may_leave)

    def carry_out(self) -> None:
        self.verify()
        if not self.passes:
            self._judge.note_refusals()
        elif not self._judge.spend_approvals():
            raise Aborted(Code.WRITE_FAILED, "its one-time approval has just been used by another call")
        elif self.changed:
            commit(self._targets, str(self._project.root))

    def summary(self) -> dict[str, object]:
        elapsed_ms = round((time.monotonic() - self._began) * 1000)
        return {"ok": self.passes, "elapsedMs": elapsed_ms, "failures": msgspec.to_builtins(self.failures)}

    def lines(self) -> Iterator[str]:
        for each in self.failures:
            place = one_line(each.path, 4096)
            if each.line:
                place += f":{each.line}"
            yield f"{place}: {each.severity}: {each.message} [{' '.join(filter(None, (each.tool, each.code)))}]"
            yield from (f"  {line}" for line in each.hint.splitlines())

    def end(self, as_json: bool, result: object) -> NoReturn:
        written = f"Wrote {count(len(self.changed), 'file')}." if self.changed else "Nothing would change."
        show(as_json, result, [*self.lines(), written if self.passes else "Refused. Nothing was written."])
        raise SystemExit(0 if self.passes else 1)


class _Command(click.Command):
    """A command that reports usage errors, such as an unknown option, as JSON if the caller asked for JSON."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            aborted = Aborted(Code.INVALID_MANIFEST, error.format_message())
            _abort(self.name or "", aborted, as_json)


@click.command(cls=_Command, epilog="Example: interlinked write src/cart.ts --from-file /tmp/cart.ts")
@click.argument("path", required=False)
@click.option("--stdin", "from_stdin", is_flag=True, help="Read the content for PATH from standard input.")
@click.option("--from-file", metavar="SRC", help="Read the content for PATH from this file.")
@click.option(
    "--batch",
    metavar="MANIFEST",
    help='Write the files listed in this JSON file: {"version": 1, "writes": [{"path", "content"}]}.',
)
@click.option("--unsafe-outside-repo", is_flag=True, help="Allow paths outside the project.")
@json_option
def write(
    path: str | None,
    from_stdin: bool,
    from_file: str | None,
    batch: str | None,
    unsafe_outside_repo: bool,
    as_json: bool,
) -> None:
    """Write one or more files, but only if the new content introduces no error. Either all are written or none.

    Exits 0 if they are written, 1 if they are refused or the write fails, and 2 for bad input.
    """
    try:
        if from_stdin + (from_file is not None) + (batch is not None) != 1 or bool(path) == (batch is not None):
            raise Aborted(Code.INVALID_MANIFEST, "give PATH with --stdin or --from-file, or else --batch alone")
        given = _read(from_file if batch is None else batch)
        changes = [Change(path, given.decode(errors="surrogateescape"))] if path else manifests.writes_in(given)
        transaction = _Transaction(changes, may_repeat=False, may_leave=unsafe_outside_repo)
        transaction.carry_out()
    except Aborted as error:
        _abort("write", error, as_json)
    wrote = {"wrote": [each.path for each in changes]} if transaction.passes else {}
    transaction.end(as_json, transaction.summary() | wrote)


@click.command("multi-edit", cls=_Command, epilog="Example: interlinked multi-edit src/cart.ts --manifest edits.json")
@click.argument("path", required=False)
@click.option("--stdin", "from_stdin", is_flag=True, help="Read the JSON manifest from standard input.")
@click.option("--manifest", metavar="FILE", help="Read the JSON manifest from this file.")
@json_option
def multi_edit(path: str | None, from_stdin: bool, manifest: str | None, as_json: bool) -> None:
    """Edit one or more files, but only if the result introduces no error. Either all edits are applied or none.

    The edits are given as a JSON manifest:

    \b
    With PATH:  {"version": 1, "edits": [{"old_string", "new_string"}]}
    Without:    {"version": 1, "batches": [{"path", "edits"}]}

    Each old_string must occur exactly once. Exits 0 if the edits are applied or change nothing, and otherwise 1.
    """
    try:
        if from_stdin == (manifest is not None):
            raise Aborted(Code.INVALID_MANIFEST, "give exactly one of --stdin and --manifest")
        transaction = _Transaction(manifests.edits_in(_read(manifest), path), may_repeat=True)
        transaction.carry_out()
    except Aborted as error:
        _abort("multi-edit", error, as_json)
    found = {"gate_failures": msgspec.to_builtins(transaction.failures)} if transaction.failures else {}
    done = {"ok": True, "file_changes_applied": transaction.changed}
    transaction.end(as_json, (done if transaction.passes else _NOT_EDITED | {"error_code": Code.GATE_REJECTED}) | found)


@click.command("verify-changeset", cls=_Command, epilog="Example: interlinked verify-changeset --file changes.json")
@click.option("--file", metavar="FILE", help="Read the changes from this JSON file.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Read the changes from standard input.")
@click.option("--warnings", is_flag=True, help="Also list the warnings of the inline checks.")
@json_option
def verify_changeset(file: str | None, from_stdin: bool, warnings: bool, as_json: bool) -> None:
    """Show whether a set of changes would pass the checks, without writing anything.

    \b
    {"version": 1, "changes": [...]}, where each change is one of:
    {"path", "content"}   {"path", "old_string", "new_string"}   {"path", "edits"}

    Exits 0 if they would pass, 1 if they would be refused, and 2 for bad input.
    """
    try:
        if from_stdin == (file is not None):
            raise Aborted(Code.INVALID_MANIFEST, "give exactly one of --file and --stdin")
        transaction = _Transaction(manifests.changes_in(_read(file)), may_repeat=True)
    except Aborted as error:
        _abort("verify-changeset", error, as_json)
    transaction.verify(with_warnings=warnings)
    verdict = "It would pass." if transaction.passes else "It would be refused."
    show(as_json, transaction.summary() | {"preview": True}, [*transaction.lines(), verdict])
    raise SystemExit(0 if transaction.passes else 1)


def _read(name: str | None) -> bytes:
    """Read the named file, or standard input if there is no name. Raises Aborted if it is unreadable or too large."""
    try:
        with open(sys.stdin.fileno() if name is None else name, "rb", closefd=name is not None) as file:
            given = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Aborted(Code.READ_FAILED, error.strerror or str(error), name or "") from error
    if len(given) > MOST_BYTES:
        raise Aborted(Code.INVALID_MANIFEST, f"the input is larger than {MOST_BYTES >> 20} MB")
    return given


def _abort(command: str, error: Aborted, as_json: bool) -> NoReturn:
    result, exit_code = {
        "write": ({"ok": False, "error": str(error)}, 1 if error.code is Code.WRITE_FAILED else 2),
        "multi-edit": (_NOT_EDITED | {"error_code": error.code, "error_detail": error.detail}, 1),
        "verify-changeset": ({"ok": False, "preview": True, "error": str(error)}, 2),
    }[command]
    if as_json:
        show(as_json, result, ())
    else:
        click.echo(printable(f"Error: {error}"), err=True)
    raise SystemExit(exit_code)
