"""`interlinked gate`."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence

import click

from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.core.config.gates import Gate, GateKind
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project.files import is_within, real_place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import count, listed, one_line, printable
from interlinked_harness.gates import citekey, command, records
from interlinked_harness.gates.records import Approval, KnownKeys, Seen
from interlinked_harness.gates.results import CannotRun, Result
from interlinked_harness.gates.running import files_of, lines_of, run_gate, unrun

_NO_GATES = "This project declares no gates, so nothing was checked."


@click.group(epilog="Example: interlinked gate check")
def gate() -> None:
    """Run the project's gates, which are rules that certain files must pass.

    For example, a gate can require that a draft cites only keys that are in its bibliography. Gates are declared under
    `gates` in .interlinked/guard-rules.json.
    """


@gate.command(epilog="Example: interlinked gate check content/drafts/intro.md")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(exists=True, resolve_path=True))
@json_option
def check(files: tuple[str, ...], as_json: bool) -> None:
    """Run the gates on these files or folders, or by default on every file that a gate covers.

    This works without the daemon. Exits 0 if all gates pass, and 1 if one fails or could not run.
    """
    project = current_project()
    tree = current_tree(project)
    results = _results(project, tree, files)
    gated = sorted({path for each in results for path in each.files})
    unseen = [path for path in gated if records.load(project, Seen, path).digest != records.digest_of(path)]
    ungated = [top for top in files if not any(is_within(real_place(path), top) for path in gated)]
    unseen, ungated = ([os.path.relpath(path, tree) for path in paths] for paths in (unseen, ungated))
    is_ok = all(each.passes for each in results)
    lines = [*lines_of(results), *_passes(results, is_whole=not files)]
    if not results:
        lines.append(_NO_GATES)
    if ungated:
        lines.append(f"Not checked, since no gate covers it: {listed(ungated, 10)}")
    if unseen:
        lines.append(f"Warning: no hook has seen this since it last changed: {listed(unseen, 10)}")
        lines.append("  If an agent wrote it, its hooks may not be running. See: interlinked doctor")
    show(as_json, {"ok": is_ok, "gates": list(map(_as_json, results)), "unseen": unseen, "ungated": ungated}, lines)
    raise SystemExit(0 if is_ok else 1)


@gate.command(
    context_settings={"allow_interspersed_args": False},
    epilog="Example: interlinked gate run -- pandoc --citeproc content/drafts/paper.md -o paper.pdf",
)
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True)
def run(argv: tuple[str, ...]) -> None:
    """Run COMMAND only if all gates pass.

    Exits 1 if a gate does not pass, and otherwise with COMMAND's exit code.
    """
    project = current_project()
    results = _results(project, current_tree(project), ())
    if not all(each.passes for each in results):
        click.echo(printable("\n".join((*lines_of(results), f"{argv[0]} was not run."))), err=True)
        raise SystemExit(1)
    if not results:
        click.echo(printable(_NO_GATES), err=True)
    for line in _passes([each for each in results if not each.files], is_whole=True):
        click.echo(printable(line), err=True)
    try:
        os.execvp(argv[0], argv)
    except (OSError, ValueError) as error:
        click.echo(printable(f"{argv[0]} cannot be run: {error}"), err=True)
        raise SystemExit(127 if isinstance(error, FileNotFoundError) else 126) from error


@gate.command(epilog="Example: interlinked gate trust style")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--yes", is_flag=True, help="Approve without asking for confirmation.")
@json_option
def trust(ids: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Approve the commands that these gates run (default: all gates).

    A gate that runs a command does not run until you approve it, and needs approval again when the command or its
    program files change.

    This also accepts citation keys that were added to a bibliography during an agent's call. Those are not trusted
    until you do, because the agent may have invented them.
    """
    project = current_project()
    tree, gates = current_tree(project), _gates(project)
    if unknown := sorted(set(ids) - {each.id for each in gates}):
        raise click.UsageError(printable(f"no gate has the id {unknown[0]}"))
    pending = [found for each in gates if not ids or each.id in ids for found in _unapproved(each, tree, project)]
    lines = [line for _, line, _, _ in pending]
    if pending and sys.stdin.isatty() and not yes:
        click.confirm(printable("\n".join((*lines, "Approve?"))), abort=True, err=True)
        lines = []
    for _, _, record, name in pending:
        records.save(project, record, name)
    approved = list(dict.fromkeys(each.id for each, *_ in pending))
    ending = f"Approved: {', '.join(approved)}" if approved else "Nothing is waiting for approval."
    show(as_json, {"approved": approved}, [*lines, ending])


def _unapproved(gate: Gate, tree: str, project: Project) -> Iterator[tuple[Gate, str, Approval | KnownKeys, str]]:
    """Yield what awaits approval in a gate: its command, or the keys that a bibliography has gained.

    Each item is the gate, the line to show the person, the record that approves it, and that record's key.
    """
    if gate.kind is GateKind.COMMAND and not command.is_approved(gate, tree, project):
        files = ", ".join(command.program_files(gate, tree)) or "none; list any under program_files"
        line = f"{gate.id} runs: {shlex.join(gate.argv)}\n  It needs approval again if these files change: {files}"
        yield gate, line, Approval(command.digest_of(gate, tree)), gate.id
    if gate.kind is GateKind.CITEKEY:
        for path in citekey.bibliographies_of(gate, tree):
            if (known := records.load(project, KnownKeys, path)).doubted:
                line = f"{os.path.basename(path)} gained these keys during an agent's call: {listed(known.doubted, 50)}"
                yield gate, line, KnownKeys(known.stamp, known.keys), path


def _gates(project: Project) -> tuple[Gate, ...]:
    config = ConfigSource(project).load()
    if config.unreadable:
        raise Refused(f"the gates cannot be loaded, because of {config.unreadable[0]}")
    return config.settings.gates


def _results(project: Project, tree: str, within: Sequence[str]) -> list[Result]:
    results = []
    for each in _gates(project):
        try:
            files = files_of(each, tree)
            files = [path for path in files if any(is_within(real_place(path), top) for top in within or "/")]
            results.append(run_gate(each, tree, files, project) if files or not within else Result(each, tree))
        except CannotRun as error:
            results.append(unrun(each, tree, (), str(error)))
    return results


def _passes(results: list[Result], *, is_whole: bool) -> Iterator[str]:
    for each in (each for each in results if each.passes):
        if each.files:
            yield f"The gate {one_line(each.gate.id)} passes, on {count(len(each.files), 'file')}."
        elif is_whole:
            yield f"Warning: the gate {one_line(each.gate.id)} covers no file. Its paths: {', '.join(each.gate.paths)}"


def _as_json(result: Result) -> dict[str, object]:
    faults = [
        {
            "file": os.path.relpath(each.path, result.tree) if each.path else None,
            "line": each.line or None,
            "key": each.key or None,
            "message": each.message,
        }
        for each in result.faults
    ]
    summary = {"id": result.gate.id, "ok": result.passes, "files": len(result.files)}
    return {**summary, "faults": faults, "not_checked": result.obstacle or None}
