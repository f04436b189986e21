"""`interlinked scanner`."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import click
from msgspec import structs

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.diagnosis.scanner import scanner_line, scanner_report
from interlinked_harness.cli.personal_file import personal_file
from interlinked_harness.core.config.editing import set_values
from interlinked_harness.core.config.scanner import LocalSettings, ScannerSettings
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import moment, not_checked, one_line
from interlinked_harness.hook import daemon
from interlinked_harness.privacy import download, runtimes
from interlinked_harness.privacy.parts import Part
from interlinked_harness.privacy.pools import ScanRequest
from interlinked_harness.privacy.reading import flagged_in
from interlinked_harness.privacy.spans import CannotScan

_LARGEST_FILE = 1_000_000
_A_DAY_MS = 86_400_000

_reason_option = click.option("--reason", default="", help="A note for the scanner's audit log.")


@click.group(epilog="Example: interlinked scanner setup")
def scanner() -> None:
    """Set up and control the privacy scanner, a model that looks for personal data and secrets.

    If a call would send some out, you are asked first. Once an agent has read some, its network access is blocked.
    """


@scanner.command(epilog="Example: interlinked scanner setup --from ~/models/privacy-filter")
@click.option(
    "--from",
    "given",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Use the model in this folder instead of downloading it.",
)
@json_option
def setup(given: Path | None, as_json: bool) -> None:
    """Download the model (2.8 GB), check that it runs, and turn the scanner on."""
    project = current_project()
    folder = given or download.folder_of(_settings(project).local)
    if given and not download.is_in(given):
        raise Refused(f"{given} must have {', '.join(download.FILES)}")
    try:
        if not download.is_in(folder):
            click.echo(f"Downloading {download.REPOSITORY} ({download.SIZE}) to {folder}.", err=True)
            download.download(folder)
        runtimes.scan(ScanRequest(ScannerSettings(local=LocalSettings(str(folder))), ["A first try."]))
    except ImportError as error:
        raise Refused(f"this needs extra packages; {download.INSTALL}") from error
    except Exception as error:  # the hub's client has errors of its own
        raise Refused(one_line(f"the model could not be set up: {error}", 500)) from error
    place: dict[tuple[str, ...], object] = {("local", "model_folder"): str(given)} if given else {}
    _switch(project, {("enabled",): True, ("runtime",): "local", **place}, "setup", as_json)


@scanner.command(epilog="Example: interlinked scanner on")
@_reason_option
@json_option
def on(reason: str, as_json: bool) -> None:
    """Turn the scanner on for yourself in this project."""
    _switch(current_project(), {("enabled",): True}, reason, as_json)


@scanner.command(epilog='Example: interlinked scanner off --reason "writing fixtures"')
@_reason_option
@json_option
def off(reason: str, as_json: bool) -> None:
    """Turn the scanner off for yourself in this project."""
    _switch(current_project(), {("enabled",): False}, reason, as_json)


@scanner.command(epilog="Example: interlinked scanner toggle")
@_reason_option
@json_option
def toggle(reason: str, as_json: bool) -> None:
    """Turn the scanner off if it is on, and on if it is off."""
    project = current_project()
    _switch(project, {("enabled",): not _settings(project).enabled}, reason, as_json)


@scanner.command(epilog="Example: interlinked scanner status --json")
@json_option
def status(as_json: bool) -> None:
    """Show whether the scanner is on and working."""
    _show_status(current_project(), as_json)


@scanner.command(epilog="Example: git diff | interlinked scanner scan -")
@click.argument("file", type=click.File("rb"))
@json_option
def scan(file: BinaryIO, as_json: bool) -> None:
    """Scan FILE, or standard input if FILE is -, and print what is found, unmasked.

    This works even while the scanner is off. Exits 0 if nothing is found, 1 if something is, and 3 if nothing is found
    but the scan was incomplete.
    """
    if len(content := file.read(_LARGEST_FILE + 1)) > _LARGEST_FILE:
        raise Refused(f"the input is larger than {_LARGEST_FILE:,} bytes")
    text, settings = content.decode(json.detect_encoding(content), "replace"), _settings(current_project())
    text = text.replace("\r\n", "\n")
    patient = structs.replace(settings.local, scan_timeout_ms=_A_DAY_MS)
    settings = structs.replace(settings, max_scan_bytes=4 * _LARGEST_FILE, local=patient)
    try:
        look, problem = runtimes.scan(ScanRequest(settings, [text]))[0], ""
    except CannotScan as error:
        look, problem = None, str(error)
    flagged, gap = flagged_in([Part("", text)], [look], settings)
    spans = flagged[0].spans if flagged else ()
    found = [
        {"line": text.count("\n", 0, start) + 1, "label": label, "score": round(score, 2), "text": text[start:end]}
        for start, end, label, score, _ in spans
    ]
    lines = [f"{each['line']}: {each['label']} ({each['score']}): {one_line(str(each['text']))}" for each in found]
    if problem or gap:
        lines.append(not_checked("privacy scan", problem or gap))
    show(as_json, {"findings": found, "not_checked": problem or gap or None}, lines or ["Nothing was found."])
    raise SystemExit(1 if found else 3 if lines else 0)


def _settings(project: Project) -> ScannerSettings:
    return ConfigSource(project).load().settings.content_scanner


def _switch(project: Project, values: Mapping[tuple[str, ...], object], reason: str, as_json: bool) -> None:
    with personal_file(project, "switch the scanner") as path:
        set_values(path, {("content_scanner", *keys): value for keys, value in values.items()})
    audit = project.folder / "content-scanner.audit.jsonl"
    audit.touch(0o600)
    with audit.open("a") as log:
        print(json.dumps({"at": moment(time.time()), "enabled": values["enabled",], "reason": reason}), file=log)
    _show_status(project, as_json)


def _show_status(project: Project, as_json: bool) -> None:
    report = scanner_report(_settings(project), daemon.probe(project))
    show(as_json, report, [scanner_line(report)])
