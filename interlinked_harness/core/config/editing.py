"""Edit a personal config file, leaving the rest of its text as the user wrote it."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from interlinked_harness.core.config.layers import BadConfig, read_document
from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import is_cleaned
from interlinked_harness.core.syntax.json_text import JsonText
from interlinked_harness.core.syntax.package_json import table

_KEY = "disabled_rules"


def set_disabled(path: Path, ids: Collection[str], *, disabled: bool) -> None:
    """Add a rule to the file's `disabled_rules`, or remove it.

    `ids` are all the names of that one rule. Raises BadConfig if the file does not load.
    """
    listed = read_document(path).get(_KEY) if path.exists() else None
    if listed is not None and not isinstance(listed, list):
        raise BadConfig(f"`{_KEY}` must be a list")
    if disabled == any(str(each) in ids for each in listed or ()):
        return
    with editing(path) as document:
        if listed is None:
            put(document, (_KEY,), [next(iter(ids))])
        elif disabled:
            document.append([_KEY], next(iter(ids)))
        else:
            for at in reversed([at for at, each in enumerate(listed) if str(each) in ids]):
                document.remove([_KEY, at])


def set_values(path: Path, values: Mapping[tuple[str, ...], object]) -> None:
    """Set values in a config file.

    Each key is a path through nested objects. Raises BadConfig if the file does not load.
    """
    if path.exists():
        read_document(path)
    with editing(path) as document:
        for keys, value in values.items():
            put(document, keys, value)


def put(document: JsonText, keys: tuple[str, ...], value: object) -> None:
    """Set one value, making the objects that lead to it. One of those that is `null` counts as missing."""
    for depth, key in enumerate(keys):
        section = table(document.value, *keys[:depth])
        if key not in section:
            document.append(keys[:depth], {}, key)
        elif section[key] is None:
            document.replace(keys[: depth + 1], {})
        elif depth + 1 < len(keys) and not isinstance(section[key], dict):
            raise BadConfig(f"`{'.'.join(keys[: depth + 1])}` must be an object")
    document.replace(keys, value)


@contextlib.contextmanager
def editing(path: Path) -> Iterator[JsonText]:
    """Give a config file's text for editing, and save it unless the block raises."""
    raw = path.read_bytes() if path.exists() else b"{}\n"
    encoding = json.detect_encoding(raw)
    yield (document := JsonText(raw.decode(encoding), allows_comments=True, allows_trailing_commas=True))
    replace_file(path, document.text.encode(encoding))


def restore_cleaned(project: Project) -> None:
    """Restore the personal rules file from its last good copy, if `git clean` removed it.

    The team's file is left for git to restore.
    """
    kept = project.last_good_file("personal")
    if is_cleaned(project) and kept.exists() and not os.path.lexists(project.personal_file):
        project.make_folder()
        replace_file(project.personal_file, json.dumps(json.loads(kept.read_bytes()), indent=2).encode() + b"\n")
