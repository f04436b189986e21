"""Changes to a personal file, which leave the rest of it as the person wrote it."""

import json
from collections.abc import Collection
from pathlib import Path

from interlinked_harness.config.layers import read_layer
from interlinked_harness.project.files import replace_file
from interlinked_harness.syntax.json_text import JsonText

_KEY = "disabled_rules"


def set_disabled(path: Path, ids: Collection[str], *, disabled: bool) -> None:
    """`ids` name one rule. Raises BadConfig for a file that does not load."""
    listed = read_layer(path, committed=False).values.get(_KEY) if path.exists() else None
    if disabled == any(each in ids for each in listed or ()):
        return
    raw = path.read_bytes() if path.exists() else b"{}\n"
    encoding = json.detect_encoding(raw)
    document = JsonText(raw.decode(encoding))
    if listed is None:
        document.append([], [next(iter(ids))], _KEY)
    elif disabled:
        document.append([_KEY], next(iter(ids)))
    else:
        for at in reversed([at for at, each in enumerate(listed) if each in ids]):
            document.remove([_KEY, at])
    replace_file(path, document.text.encode(encoding))
