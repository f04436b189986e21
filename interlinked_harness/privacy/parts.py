"""Extract the texts to scan from a tool call."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from interlinked_harness.core.config.scanner import ScanPoints
from interlinked_harness.core.events import ApplyPatch, EditFile, Event, InsertText, RunShell, ToolCall, WriteFile
from interlinked_harness.core.project.files import read_text, regular_size

_LOCK_FILE = re.compile(r"(?:[.-]lock(?:\.json|\.yaml)?|/go\.sum)$", re.I)
_LARGEST_COMPARED = 8 << 20
_TO_THE_WEB = ("WebFetch", "WebSearch")
_READS = ("Read", "Grep", "Glob", "TaskOutput", "BashOutput", "read_bash", "read_background_output")
_LINE_NUMBER = re.compile(r"^ *\d{1,6}(?:\t|→|[:|] )", re.M)
_NO_CONTENT = ("type", "filePath", "mode", "base64")  # among a result's fields


class Part(NamedTuple):
    source: str
    text: str


def goes_by_arguments(call: ToolCall) -> bool:
    """Whether all of a call's arguments leave the machine, and not just a command or a file's new text."""
    return call.common_name in _TO_THE_WEB or call.common_name.startswith("mcp__")


def is_outbound(call: ToolCall, points: ScanPoints) -> bool:
    if goes_by_arguments(call):
        return points.external_egress
    is_write = isinstance(call.intent, WriteFile | EditFile | InsertText | ApplyPatch)
    return points.write_edit if is_write else points.bash_command and isinstance(call.intent, RunShell)


def is_inbound(call: ToolCall, points: ScanPoints) -> bool:
    is_read = call.common_name in _READS or isinstance(call.intent, RunShell)
    return points.read_grep_taint and is_read and bool(call.result)


def outbound(event: Event) -> list[Part]:
    """Return the texts that a call would send out or write.

    For a write, only the new lines count, so this may read the file that is being replaced.
    """
    assert event.call
    call, intent = event.call, event.call.intent
    if call.common_name in _TO_THE_WEB:
        fields = {key: value for key, value in call.arguments.items() if isinstance(value, str)}
        return _fit([Part(f"{call.common_name}.{key}", value) for key, value in fields.items()])
    if call.common_name.startswith("mcp__"):
        return _fit([Part(call.common_name, "\n".join(_leaves(call.arguments, with_keys=True)))])
    if isinstance(intent, RunShell):
        return _fit([Part(f"{call.common_name}.command", intent.command)])
    return _fit([each for each in _written(call, event.cwd) if not _LOCK_FILE.search(f"/{each.source}")])


def inbound(event: Event) -> list[Part]:
    assert event.call
    text = _LINE_NUMBER.sub("", "\n".join(_leaves(event.call.result, with_keys=False)))
    is_lock_file = not isinstance(event.call.intent, RunShell) and _LOCK_FILE.search(event.subject)
    return [] if is_lock_file else _fit([Part(event.subject, text)])


def _written(call: ToolCall, cwd: str) -> Iterator[Part]:
    match call.intent:
        case WriteFile(path, content):
            file = os.path.join(cwd, path)
            yield Part(
                path, _new_lines(content, read_text(file) if (regular_size(file) or 0) < _LARGEST_COMPARED else "")
            )
        case EditFile(path, replacements):
            yield from (Part(path, _new_lines(each.new, each.old)) for each in replacements)
        case InsertText(path, text):
            yield Part(path, text)
        case ApplyPatch(text):
            sections = re.split(r"(?m)^\s*\*\*\* \w+ File: (.*)$", text)
            for path, body in zip(("a patch", *sections[1::2]), sections[::2], strict=True):
                added, removed = ("\n".join(re.findall(rf"(?m)^\{sign}(.*)$", body)) for sign in "+-")
                yield Part(path.strip(), _new_lines(added, removed))
        case _:
            pass


def _new_lines(text: str, earlier: str) -> str:
    known = set(earlier.splitlines())
    return "\n".join(line for line in text.splitlines() if line not in known)


def _leaves(value: object, *, with_keys: bool) -> Iterator[str]:
    """Yield the values in nested JSON data as text.

    `with_keys` includes the keys, since a key tells the model what its value is, and can be private itself.
    """
    pending: list[tuple[str, object]] = [("", value)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict | list):
            if with_keys and key:
                yield key
            pending += reversed(list(value.items()) if isinstance(value, dict) else [("", each) for each in value])
        elif with_keys:
            yield f"{key}: {value}" if key else str(value)
        elif isinstance(value, str) and key not in _NO_CONTENT:
            yield value


def _fit(parts: list[Part]) -> list[Part]:
    """Drop blank parts, and replace each lone surrogate with one character that can be encoded."""
    return [Part(source, text.encode(errors="replace").decode()) for source, text in parts if text.strip()]
