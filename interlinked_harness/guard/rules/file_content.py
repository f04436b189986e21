"""Edits that would leave a file broken or cannot apply, and reads that would flood the conversation."""

import json
import os
import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import Read, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.syntax import jsonc
from interlinked_harness.guard.rule import Rule, edit_of, showing, write_of, writing

LARGEST_READ_MB = 10

_ALLOWS_COMMENTS = lazy_regex(
    r"(?:[jt]sconfig[^/]*|devcontainer|\.?eslintrc|\.?babelrc|deno|biome|turbo|nx|wrangler|appsettings[^/]*|tslint"
    r"|typedoc|\.(?:vscode|zed)/[^/]+)\.json$",
    re.I,
)
_HOLDS_SAMPLES = lazy_regex(r"(?:^|/)(?:fixtures?|testdata|__snapshots__)/|\.(?:diff|patch|snap)$|invalid|malformed")
_CONFLICT = lazy_regex(r"^(<{7}|>{7}) ", re.M)
_QUOTED_BLOCK = lazy_regex(r"^```.*?^```|\"\"\".*?\"\"\"|'{3}.*?'{3}", re.M | re.S)


def _json_error(text: str, path: str) -> str | None:
    try:
        (jsonc.loads if _ALLOWS_COMMENTS.search(path) else json.loads)(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        return str(error)
    return None


def _breaks_json(write: Write, situation: Situation) -> str | None:
    if not write.is_whole or not write.path.lower().endswith(".json") or _is_sample(write, situation):
        return None
    situation.pace.scan(len(write.text))
    error = _json_error(write.text, write.path)
    before = error and current_text(write.path, situation.pace)
    return f"{write.path}: {error}" if error and not (before and _json_error(before, write.path)) else None


def _is_sample(write: Write, situation: Situation) -> bool:
    path = situation.real(write.path)
    return situation.tree_of(path) is None or _HOLDS_SAMPLES.search(situation.name_of(path)) is not None


def _conflicts(text: str) -> int:
    markers = _CONFLICT.findall(_QUOTED_BLOCK.sub("", text))
    return min(markers.count("<" * 7), markers.count(">" * 7))


def _adds_conflict(write: Write, situation: Situation) -> str | None:
    if "<" * 7 not in write.text or _is_sample(write, situation):
        return None
    situation.pace.scan(4 * len(write.text))
    before = "" if write.mode == "append" else current_text(write.origin or write.path, situation.pace)
    return write.path if _conflicts(write.text) > _conflicts(before) else None


def _is_too_large(read: Read, situation: Situation) -> str | None:
    size = 0 if read.is_partial or (read.by and read.by.remote) else assuming(0, regular_size, read.path) or 0
    is_piped = read.by and not any(word.sources[-1:] == (read.by,) for word in situation.effects.printed)
    if is_piped or size <= LARGEST_READ_MB << 20:
        return None
    return f"{os.path.basename(read.path)} has {size >> 20} MB"


_MARKED = f"{'<' * 7} HEAD\na\n{'=' * 7}\nb\n{'>' * 7} topic\n"

CATEGORY = "file-content"
RULES = (
    Rule(
        id="builtin-merge-conflict-markers",
        action=Action.BLOCK,
        severity="high",
        when=(writing(_adds_conflict),),
        reason="This writes merge conflict markers into a file.",
        instead="Keep one side, or both, without the marker lines. `git diff --check` finds those that are left.",
        matches=(write_of("src/app.py", _MARKED), f"cat >> src/util.py <<'EOF'\n{_MARKED}EOF"),
        ignores=(
            write_of("docs/merging.md", f"```\n{_MARKED}```\n"),
            write_of("tests/fixtures/conflict.txt", _MARKED),
            write_of("docs/index.rst", "Section\n=======\n"),
        ),
    ),
    Rule(
        id="builtin-edit-old-string-missing",
        action=Action.BLOCK,
        severity="low",
        when=(writing(lambda write, situation: write.path if write.missing_text else None),),
        reason="The text to replace is not in this file, so the edit would fail.",
        instead="Read the file again, as with `cat -n src/app.py`, and copy the text exactly.",
        matches=(edit_of("src/app.py", "absent", "new"), edit_of("src/no-such-file.py", "old", "new")),
        ignores=(edit_of("src/app.py", "two", "three"), edit_of("src/new.py", "", "text")),
    ),
    Rule(
        id="builtin-invalid-json",
        action=Action.WARN,
        severity="medium",
        when=(writing(_breaks_json),),
        reason="After this write the file is not valid JSON.",
        instead="Correct it, and check with `python3 -m json.tool data.json`.",
        matches=(write_of("data.json", '{"a": 1,}'), "echo '{a: 1}' > src/data.JSON"),
        ignores=(
            write_of("data.json", '\ufeff{"a": 1}\r\n'),
            write_of("tsconfig.app.json", '{"a": 1, // why\n}'),
            write_of("tests/fixtures/cut.json", "{"),
            "npm ls --json > deps.json",
        ),
    ),
    Rule(
        id="builtin-oversized-read",
        action=Action.WARN,
        severity="low",
        when=(showing(_is_too_large),),
        reason=f"This file has more than {LARGEST_READ_MB} MB, which would fill your context.",
        instead="Read a part: `tail -n 100 server.log`.",
        ignores=("cat README.md",),
    ),
)
