import json

import pytest

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.suppression import FILE, suppressed
from tests.checking import edit, introduced

ENTRY = {"reason": "known", "by": "the team", "at": "2026-01-01"}


def left(text, line, root="/nowhere", **fields):
    findings = suppressed([Finding("a", line, "F821", "gone", **fields)], "ruff_lint", text, "src/a.py", str(root))
    return [each.deferred for each in findings]


@pytest.mark.parametrize("style", ["// {}", "# {}", "-- {}", "/* {} */", "<!-- {} -->", "{{/* {} */}}", "  ; {}"])
@pytest.mark.parametrize("ids", ["ruff_lint", "other, RUFF_LINT -- why", "f821 \u2014 why"])
def test_every_comment_style(style, ids):
    ignore, defer = style.format(f"interlinked-ignore: {ids}"), style.format(f"interlinked: defer {ids}")
    assert left(f"{ignore}\r\n\r\n# more\r\ngone\r\n", 4) == left(f"gone {ignore}", 1) == []
    assert left(f"{defer}\ngone", 2) == left(f"gone {defer}", 1) == [True]
    assert left(f"{ignore}\nfine\ngone", 3) == left(f"fine {ignore}\ngone", 2) == [False]


def test_a_comment_silences_only_its_ids_and_never_what_stops_the_tool():
    assert left("# interlinked-ignore: ruff -- not ruff_lint\ngone", 2) == [False]
    assert left("# interlinked-ignore: ruff_lint\ngone", 2, halts=True) == [False]


@pytest.mark.parametrize(
    ("listed", "is_silenced"),
    [
        ({"src/a.py": {"RUFF_LINT": ENTRY}}, True),
        ({"src/**/?.py": {"ruff_lint": ENTRY | {"line": 2}}}, True),
        ({"src/a.py": {"ruff_lint": ENTRY | {"line": 3}}}, False),
        ({"src/a.py": {"ruff_lint": {"reason": "no more"}}}, False),
        ({"lib/*": {"ruff_lint": ENTRY}}, False),
    ],
)
def test_the_suppression_file(listed, is_silenced, awkward):
    awkward.write({FILE: "\ufeff" + json.dumps(listed, indent=1).replace("\n", "\r\n")})
    assert (left("", 2, awkward.project) == []) is is_silenced


def test_taking_a_comment_away_introduces_the_finding_and_a_broken_file_is_named(awkward):
    awkward.add_python_project()
    assert introduced(edit(awkward, "ruff_lint", {"a.py": "# interlinked-ignore: ruff_lint\ngone\n"})) == []
    assert introduced(edit(awkward, "ruff_lint", {"a.py": "gone\n"})) == [("a.py", 1, "F821")]
    awkward.write({FILE: "{"})
    assert "verify-suppressions.json is not valid" in edit(awkward, "ruff_lint", {"b.py": "gone\n"}).cause
