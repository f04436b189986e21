"""Edit a personal config file, leaving the rest of its text as the user wrote it."""

import contextlib
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from interlinked_harness.core.config.layers import read_layer
from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.syntax.json_text import JsonText
from interlinked_harness.core.syntax.package_json import table

_KEY = "disabled_rules"


def set_disabled(path: Path, ids: Collection[str], *, disabled: bool) -> None:
    """Add a rule to the file's `disabled_rules`, or remove it.

    `ids` are all the names of that one rule. Raises BadConfig if the file does not load.
    """
    listed = read_layer(path, committed=False).values.get(_KEY) if path.exists() else None
    if disabled == any(each in ids for each in listed or ()):
        return
    with _editing(path) as document:
        if listed is None:
            document.append([], [next(iter(ids))], _KEY)
        elif disabled:
            document.append([_KEY], next(iter(ids)))
        else:
            for at in reversed([at for at, each in enumerate(listed) if each in ids]):
                document.remove([_KEY, at])


def set_values(path: Path, values: Mapping[tuple[str, ...], object]) -> None:
    """Set values in a config file.

    Each key is a path through nested objects. Raises BadConfig if the file does not load.
    """
    if path.exists():
        read_layer(path, committed=False)
    with _editing(path) as document:
        for keys, value in values.items():
            for depth, key in enumerate(keys):
                if key not in table(document.value, *keys[:depth]):
                    document.append(list(keys[:depth]), {}, key)
            document.replace(list(keys), value)


@contextlib.contextmanager
def _editing(path: Path) -> Iterator[JsonText]:
    raw = path.read_bytes() if path.exists() else b"{}\n"
    encoding = json.detect_encoding(raw)
    yield (document := JsonText(raw.decode(encoding)))
    replace_file(path, document.text.encode(encoding))
