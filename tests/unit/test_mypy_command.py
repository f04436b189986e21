"""mypy is run with the options and on the targets that the project's own command gives it."""

import pytest

from interlinked_harness.checks.tools.mypy_command import OwnCommand, own_command
from tests.checking import edit, introduced


@pytest.mark.parametrize(
    ("recipe", "options", "targets"),
    [
        (["uv run mypy --strict --show-traceback shop"], ["--strict"], ["shop"]),
        (["python -m mypy --python-version 3.12 shop && true"], ["--python-version=3.12"], ["shop"]),
        (["poetry run mypy --install-types --no-warn-no-return $$FILES"], ["--no-warn-no-return"], []),
        (["mypy --strict shop", "mypy --warn-unreachable --strict tests"], ["--strict"], ["shop", "tests"]),
        (["mypy --strict shop", "mypy -p other"], [], []),
        (["mypy --config-file=types.ini --exclude tests shop"], ["--config-file=types.ini"], ["shop"]),
        (["pip install mypy tests", "# mypy --strict shop", "cd tests && mypy --strict", "mypy --version"], [], []),
    ],
)
def test_what_is_taken_from_a_command(tmp_path, recipe, options, targets):
    for name in ("shop", "tests"):
        (tmp_path / name).mkdir()
    (tmp_path / "Makefile").write_bytes("\r\n\t".join(("\ufefftypes:", *recipe)).encode())
    assert own_command(tmp_path) == OwnCommand(tuple(options), tuple(targets))


def test_strict_in_a_workflow_applies_to_its_targets_alone(awkward):
    awkward.add_python_project()
    awkward.commit({".github/workflows/types.yml": "steps:\n  - run: mypy --strict shop\n"})
    untyped = dict.fromkeys(("shop/new.py", "manage.py"), "def untyped(x):\n    return x\n")
    assert introduced(edit(awkward, "python_typecheck", untyped, most_mb=0)) == [("new.py", 1, "no-untyped-def")]
