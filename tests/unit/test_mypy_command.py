"""mypy is run with the options and on the targets that the project's own command gives it."""

import pytest

from interlinked_harness.checks.tools.mypy_command import OwnCommand, own_command
from tests.checking import edit, introduced


@pytest.mark.parametrize(
    ("text", "options", "targets"),
    [
        ("  run: mypy --strict --show-traceback shop", ["--strict"], ["shop"]),
        ("\ufefflint:\r\n\t$(BIN)/mypy --python-version 3.12 shop && true\r\n", ["--python-version=3.12"], ["shop"]),
        ('types = "mypy --install-types --no-warn-no-return {args:shop}"', ["--no-warn-no-return"], []),
        ("mypy --strict shop\nmypy --warn-unreachable --strict tests", ["--strict"], ["shop", "tests"]),
        ("mypy --strict shop\nmypy -p other", [], []),
        ("mypy --config-file=Makefile --exclude tests shop", ["--config-file=Makefile"], ["shop"]),
        ("pip install mypy tests\n# mypy --strict shop\nname: Run mypy on it\nmypy --version", [], []),
    ],
)
def test_what_is_taken_from_a_command(tmp_path, text, options, targets):
    for name in ("shop", "tests"):
        (tmp_path / name).mkdir()
    (tmp_path / "Makefile").write_bytes(text.encode())
    assert own_command(tmp_path) == OwnCommand(tuple(options), tuple(targets))


def test_strict_in_a_workflow_applies_to_its_targets_alone(awkward):
    awkward.add_python_project()
    awkward.commit({".github/workflows/types.yml": "steps:\n  - run: mypy --strict shop\n"})
    untyped = dict.fromkeys(("shop/new.py", "manage.py"), "def untyped(x):\n    return x\n")
    assert introduced(edit(awkward, "python_typecheck", untyped, most_mb=0)) == [("new.py", 1, "no-untyped-def")]
