"""`interlinked errors`."""

import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import click

from interlinked_harness.checks.history import failures, sentence_model
from interlinked_harness.checks.history.failures import Failure
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import one_line

_SETTING = '"error_memory": {"similarity": "embedding"}'


@click.group(epilog="Example: interlinked errors list src/cart.py")
def errors() -> None:
    """Show the history of agents' edits that failed a check."""


@errors.command("list", epilog="Example: interlinked errors list src/cart.py")
@click.argument("file", required=False, type=click.Path(dir_okay=False, resolve_path=True))
@json_option
def list_errors(file: str | None, as_json: bool) -> None:
    """Show the latest failures, of FILE or of the whole project, and how each was fixed."""
    project = current_project()
    since = time.time() - ConfigSource(project).load().settings.error_memory.max_age_s
    name = file and os.path.relpath(file, current_tree(project))
    found = Store(project).read(failures.of_file, name, since) if name else Store(project).read(failures.counted, since)
    rows = [
        {"at": _when(each), "file": each.file, "line": each.line or None, "check": each.check, "message": each.message}
        | {"fixed": each.is_fixed, "fix": each.fix, "co_edited": each.co_edited}
        for each in found
    ]
    show(as_json, {"failures": rows}, [line for each in found for line in _lines(each)] or ["No failure is on record."])


@errors.command(epilog="Example: interlinked errors setup")
@json_option
def setup(as_json: bool) -> None:
    """Download a small model that finds similar past errors by meaning.

    This is optional. Without it, errors are compared by the words in their messages.
    """
    try:
        from huggingface_hub import hf_hub_download

        from interlinked_harness.checks.history.embedding import Embedder
        from interlinked_harness.core.proxies import spare_local_model_hub
    except ImportError as error:
        raise click.ClickException(f"this needs extra packages; {sentence_model.INSTALL}") from error
    settings = ConfigSource(current_project()).load().settings.error_memory
    folder = sentence_model.folder_of(settings.model_folder)
    step = "downloaded to"
    try:
        if not sentence_model.is_in(folder):
            click.echo(f"Downloading {sentence_model.REPOSITORY} ({sentence_model.MEGABYTES} MB).", err=True)
            spare_local_model_hub()
            for name in (sentence_model.TOKENIZER, sentence_model.WEIGHTS):
                hf_hub_download(sentence_model.REPOSITORY, name, revision=sentence_model.REVISION, local_dir=folder)
        step = "loaded from"
        Embedder(folder)
    except Exception as error:  # the hub's client and the runtime each have errors of their own
        raise click.ClickException(one_line(f"the model could not be {step} {folder}: {error}", 500)) from error
    in_use = settings.similarity == "embedding"
    lines = [f"The model is in {folder}."]
    if not in_use:
        lines.append(f"To use it, add this to .interlinked/guard-rules.local.json: {_SETTING}")
    show(as_json, {"folder": str(folder), "in_use": in_use}, lines)


def _when(failure: Failure) -> str:
    return datetime.fromtimestamp(failure.at, UTC).isoformat(timespec="seconds")


def _lines(failure: Failure) -> Iterator[str]:
    place = one_line(failure.file) + (f":{failure.line}" if failure.line else "")
    remark = "" if failure.is_fixed else ", no fix on record"
    yield f"{_when(failure)}  {place}  {failure.check}{remark}"
    yield from (f"  {line}" for line in (failure.message, *failure.fix))
