"""`interlinked index`."""

import os
import time
from typing import Any

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import git
from interlinked_harness.core.project.heavy_starts import NoRoom
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import count, one_line
from interlinked_harness.search.contents import Kind
from interlinked_harness.search.index import Index, NoIndex, Options, index_file
from interlinked_harness.search.patterns import Syntax, query_for
from interlinked_harness.search.trigrams import PassThrough

_SHOWN = 50
_DEFAULTS = Options()

_cwd_option = click.option(
    "--cwd",
    type=click.Path(exists=True, file_okay=False),
    expose_value=False,
    callback=lambda context, option, folder: os.chdir(folder or os.curdir),
    help="Run as if started in this folder.",
)


@click.group(epilog="Example: interlinked index status")
def index() -> None:
    """Build and inspect the trigram index that speeds up agents' searches.

    The index tells a search which files can contain a match. In a large repository, the daemon builds and updates it
    automatically.
    """


@index.command(epilog="Example: interlinked index build")
@click.option(
    "--max-file-size",
    type=click.IntRange(0),
    default=_DEFAULTS.max_file_size,
    show_default=True,
    help="Do not index files larger than this many bytes. They are included in every search.",
)
@click.option(
    "--stop-threshold",
    type=click.FloatRange(0, 1),
    default=_DEFAULTS.stop_threshold,
    show_default=True,
    help="Leave out trigrams that occur in more than this fraction of the files.",
)
@_cwd_option
@json_option
def build(max_file_size: int, stop_threshold: float, as_json: bool) -> None:
    """Build the index from scratch."""
    _refresh(current_project(), Options(max_file_size, stop_threshold), as_json)


@index.command(epilog="Example: interlinked index update")
@_cwd_option
@json_option
def update(as_json: bool) -> None:
    """Update the index with the files that have changed. Exits 1 if there is no index."""
    if not index_file(project := current_project()).exists():
        raise Refused("there is no index; run: interlinked index build")
    _refresh(project, None, as_json)


@index.command(epilog="Example: interlinked index status --json")
@_cwd_option
@json_option
def status(as_json: bool) -> None:
    """Show the index's size and age."""
    project = current_project()
    try:
        report = _report(project)
    except NoIndex as error:
        show(as_json, {"exists": False}, [f"There is no usable index: {error}.", *_why_unused(project)])
        return
    show(as_json, report, [_summary(report), f"Built at {report['builtAt']}.", *_why_unused(project)])


@index.command(epilog="Example: interlinked index query --regex 'open_(file|dir)'")
@click.argument("pattern")
@click.option("--regex", is_flag=True, help="Treat PATTERN as a ripgrep regular expression instead of plain text.")
@_cwd_option
@json_option
def query(pattern: str, regex: bool, as_json: bool) -> None:
    """List the files that may match PATTERN, as of the index's last update. Exits 1 if there is no index."""
    try:
        opened, asked = _sound(current_project()), query_for(pattern, Syntax.PERL if regex else Syntax.FIXED)
    except NoIndex as error:
        raise Refused(f"there is no usable index: {error}; run: interlinked index build") from error
    except PassThrough as error:
        raise Refused(f"the index cannot narrow this search: {error}") from error
    kinds, trigrams = opened.kinds(), len(asked.all_trigrams())
    names = sorted({*opened.matching(asked), *(name for name, kind in kinds.items() if kind == Kind.UNINDEXED)})
    lines = [f"{count(trigrams, 'trigram')}; {len(names):,} of {len(kinds):,} files may match."]
    lines += [f"  {one_line(each, 4096)}" for each in names[:_SHOWN]]
    if len(names) > _SHOWN:
        lines.append(f"  and {len(names) - _SHOWN:,} more")
    show(as_json, {"trigramCount": trigrams, "candidateCount": len(names), "candidates": names[:_SHOWN]}, lines)


def _refresh(project: Project, options: Options | None, as_json: bool) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from interlinked_harness.search.building import refresh

    began, console = time.monotonic(), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        try:
            read = refresh(project, options, lambda done, total: bar.update(task, completed=done, total=total))
            report = _report(project)
        except (NoRoom, NoIndex) as error:
            raise Refused(str(error)) from error
    lines = [f"Read {count(read, 'file')} in {time.monotonic() - began:.1f} s.", _summary(report)]
    show(as_json, report, [*lines, *_why_unused(project)])


def _sound(project: Project) -> Index:
    if not (opened := Index(project)).is_sound():
        raise NoIndex("it is damaged")
    return opened


def _report(project: Project) -> dict[str, Any]:
    return {"exists": True, **_sound(project).catalog.meta, "indexSizeBytes": index_file(project).stat().st_size}


def _summary(report: dict[str, Any]) -> str:
    return f"The index has {count(report['fileCount'], 'file')} and takes {report['indexSizeBytes'] / 2**20:.1f} MB."


def _why_unused(project: Project) -> list[str]:
    config = ConfigSource(project).load()
    settings = config.settings.grep_acceleration
    causes = {
        "the project is not enabled": not config.enabled,
        "grep_acceleration.substitution_enabled is false": not settings.substitution_enabled,
        f"git tracks fewer than {settings.min_files:,} files, so a plain search is fast enough": (
            assuming(0, git.count_of_tracked, str(project.root)) < settings.min_files
        ),
    }
    return [f"Searches are not narrowed: {cause}." for cause, holds in causes.items() if holds][:1]
