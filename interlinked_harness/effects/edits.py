"""The writes and deletes that a file tool or a patch asks for, with the content that would result."""

import os

from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.effects import Delete, Effects, Write
from interlinked_harness.core.events import EditFile
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.effects.patch import apply_chunks, parse_patch

_FORGIVEN = lazy_regex(r"[^!#-&(-~]+")


def added_text(write: Write, pace: Pace) -> str:
    """The lines of a write that the file does not have yet."""
    pace.scan(2 * len(write.text))
    before = set(assuming("", current_text, write.origin or write.path, pace).splitlines())
    return "\n".join(line for line in write.text.splitlines() if line not in before)


def _text_to_edit(path: str, pace: Pace, effects: Effects) -> str:
    """A file's text. If it cannot be read, the rules still see the edit's new text, and may refuse the call for it."""
    try:
        return current_text(path, pace)
    except CannotRead as error:
        effects.doubt = str(error)
        return ""


def edit_write(edit: EditFile, cwd: str, pace: Pace, effects: Effects) -> Write:
    """Return the write that an edit amounts to, with the file's text as it would be afterwards."""
    path = os.path.join(cwd, edit.path)
    text = _text_to_edit(path, pace, effects).replace("\r\n", "\n")
    is_whole, is_missing = True, False
    is_seen = bool(text) or not (effects.doubt or regular_size(path))
    for replacement in edit.replacements:
        old = replacement.old.replace("\r\n", "\n")
        pace.scan(len(text) + len(replacement.new) * (text.count(old) if replacement.everywhere else 1))
        if old and old in text:
            text = text.replace(old, replacement.new, -1 if replacement.everywhere else 1)
        else:  # the agent's own matching is looser than ours, so the new text may land all the same
            is_missing = is_missing or (is_seen and _roughly(old) not in _roughly(text))
            is_whole = is_whole and not text and not old
            text = f"{text}\n{replacement.new}" if text else replacement.new
    return Write(path, text, mode="edit", is_whole=is_whole, missing_text=is_missing)


def _roughly(text: str) -> str:
    """Strip what agents ignore when they match an edit: spacing, quotes and characters that are not ASCII."""
    return _FORGIVEN.sub("", text)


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
            original = written[path] if path in written else _text_to_edit(path, pace, effects)
            pace.spend(original.count("\n") // 2)
            content = apply_chunks(original, section.chunks)
        destination = os.path.join(cwd, section.move_to) if section.move_to else path
        written[destination] = section.new_text if content is None else content
        effects.writes.append(
            Write(
                destination,
                written[destination],
                origin=path if section.move_to else None,
                moves=bool(section.move_to),
                mode="edit" if section.action == "update" else "replace",
                is_whole=section.action == "add" or content is not None,
            )
        )
