import random
import subprocess

import pytest

from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Unreadable
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.effects.edits import add_patch_effects
from tests.helpers import NODE_MODULES, require

PATCH = (
    "*** Begin Patch\n*** Add File: new.py\n+x = 1\n*** Update File: a.py\n*** Move to: b.py\n@@ def f():\n"
    "-    return 1\n+    return 2\n*** Delete File: old.py\n*** End Patch\n"
)


def effects_of(patch, folder):
    effects = Effects()
    add_patch_effects(patch, str(folder), Pace(Place.KILLABLE), effects)
    return effects


@pytest.mark.parametrize(
    "spelled",
    [
        PATCH,
        PATCH.replace("\n", "\r\n"),
        f"\ufeff{PATCH}",
        f"<<'EOF'\n{PATCH}EOF\n",
        PATCH.replace("*** Add File: new.py", "  *** Add File: new.py  ").replace("*** Begin", " *** Begin"),
        PATCH.replace("-    return 1", "-return 1  "),
        PATCH.replace("@@ def f():\n", ""),
    ],
)
def test_every_path_and_its_resulting_content(spelled, tmp_path):
    (tmp_path / "a.py").write_text("def f():\n    return 1\n")
    effects = effects_of(spelled, tmp_path)
    assert [(each.path, each.text, each.origin) for each in effects.writes] == [
        (f"{tmp_path}/new.py", "x = 1\n", None),
        (f"{tmp_path}/b.py", "def f():\n    return 2\n", f"{tmp_path}/a.py"),
    ]
    assert [each.path for each in effects.deletes] == [f"{tmp_path}/old.py"]


@pytest.mark.parametrize(
    "body", ["", "+x\n", "*** Add File:\n+x\n", "*** Create File: a\n+x\n", "*** Move to: a\n", "*** Add File a\n+x\n"]
)
def test_unreadable_headers(body, tmp_path):
    with pytest.raises(Unreadable):
        effects_of(f"*** Begin Patch\n{body}*** End Patch\n", tmp_path)


def test_a_chunk_that_does_not_apply_still_shows_its_new_lines(tmp_path):
    (write,) = effects_of("*** Update File: a.py\n@@\n-absent\n+added\n", tmp_path).writes
    assert write.text == "added\n"


def test_context_that_reads_like_a_header_hides_nothing(tmp_path):
    (tmp_path / "a.md").write_text("*** Delete File: b\n")
    effects = effects_of("*** Update File: a.md\n@@\n *** Delete File: b\n+added\n", tmp_path)
    assert (effects.writes[0].text, effects.deletes[0].path) == ("*** Delete File: b\nadded\n", f"{tmp_path}/b")


def random_update(rng, lines):
    body, position = [], 0
    while position < len(lines) and (not body or rng.random() < 0.6):
        start = rng.randrange(position, len(lines))
        body.append(f"@@ {lines[start - 1]}" if start > position and lines[start - 1] and rng.random() < 0.4 else "@@")
        position = min(len(lines), start + rng.randint(1, 3))
        for line in lines[start:position]:
            body.append(
                rng.choice("- ") + rng.choice((line, line, f"{line} ", line.strip(), line.replace("\u2013", "-")))
            )
        body.append(f"+new {rng.randrange(99)}")
    if rng.random() < 0.2:
        body += ("@@", "+appended")
    return "".join(f"{line}\n" for line in ("*** Begin Patch", "*** Update File: a.txt", *body, "*** End Patch"))


def test_results_equal_those_of_codex_itself(tmp_path):
    codex = next(NODE_MODULES.glob("@openai/codex-*/vendor/*/bin/codex"), None)
    require(codex, "Codex from `make test`")
    rng = random.Random(7)
    compared = 0
    for _ in range(120):
        lines = rng.choices(["a", "b", "  b", "c \u2013 d", "e ", "*** bold", "f"], k=rng.randint(1, 10))
        (tmp_path / "a.txt").write_text("\n".join(lines) + rng.choice(("\n", "")))
        patch = random_update(rng, lines)
        (write,) = effects_of(patch, tmp_path).writes
        environment = {"HOME": str(tmp_path)}
        run = subprocess.run(
            ["apply_patch", patch], executable=codex, cwd=tmp_path, env=environment, capture_output=True, check=False
        )
        if run.returncode == 0:
            compared += 1
            assert write.text == (tmp_path / "a.txt").read_text(), (lines, patch)
    assert compared > 80
