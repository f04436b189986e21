"""The writes and deletes that a file tool or a patch asks for, with the content that would result."""

import os

from interlinked_harness.model.effects import Delete, Effects, Write
from interlinked_harness.model.events import EditFile
from interlinked_harness.model.pace import Pace
from interlinked_harness.project.files import read_text, regular_size
from interlinked_harness.writes.patch import apply_chunks, parse_patch

_LARGEST_FILE = 64 << 20


def current_text(path: str, pace: Pace) -> str:
    """Empty for a file that is missing, unreadable or vast; the caller then has only the new text to go on."""
    size = regular_size(path)
    if size is None or size > _LARGEST_FILE:
        return ""
    pace.scan(size)
    try:
        return read_text(path)
    except OSError:
        return ""


def edit_write(edit: EditFile, cwd: str, pace: Pace) -> Write:
    path = os.path.join(cwd, edit.path)
    text = current_text(path, pace).replace("\r\n", "\n")
    is_whole = True
    for replacement in edit.replacements:
        pace.scan(len(text) + len(replacement.new) * (text.count(replacement.old) if replacement.everywhere else 1))
        if replacement.old and replacement.old in text:
            text = text.replace(replacement.old, replacement.new, -1 if replacement.everywhere else 1)
        else:  # the agent's own matching is looser than ours, so the new text may land all the same
            is_whole = is_whole and not text and not replacement.old
            text = f"{text}\n{replacement.new}" if text else replacement.new
    return Write(path, text, mode="edit", is_whole=is_whole, missing_text=not is_whole)


def add_patch_effects(text: str, cwd: str, pace: Pace, effects: Effects) -> None:
    pace.spend(text.count("\n") // 2)
    written: dict[str, str] = {}
    for section in parse_patch(text):
        path = os.path.join(cwd, section.path)
        if section.action == "delete":
            effects.deletes.append(Delete(path))
            continue
        content = None
        if section.action == "update":
            original = written[path] if path in written else current_text(path, pace)
            pace.spend(original.count("\n") // 2)
            content = apply_chunks(original, section.chunks)
        destination = os.path.join(cwd, section.move_to) if section.move_to else path
        written[destination] = section.new_text if content is None else content
        effects.writes.append(
            Write(
                destination,
                written[destination],
                origin=path if section.move_to else None,
                mode="edit" if section.action == "update" else "replace",
                is_whole=section.action == "add" or content is not None,
            )
        )
