import pytest

from interlinked_harness.checks.findings import Checked
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit, introduced

FORMATTERS = {
    "ruff_format": ("ruff.toml", "a = 1\nb  = 2\nc = 3\n", "d  = 4\ne  = 5\n", "def (\n"),
    "rustfmt_check": ("rustfmt.toml", "mod a;\nfn  b() {}\nfn c() {}\n", "async fn  d() {}\nfn  e() {}\n", "fn (\n"),
}


@pytest.fixture(params=FORMATTERS)
def check(request, using):
    if request.param == "ruff_format":
        using().add_python_project()
        using(files={"ruff.toml": "fix = true\n[format]\nexclude = ['ignored.py']\n"})
    else:
        manifests = {
            "Cargo.toml": "[workspace.package]\nedition = '2021'\n",
            "src/Cargo.toml": "[package]\nedition.workspace = true\n",
        }
        using("rustfmt", files={"rustfmt.toml": "ignore = ['src/ignored.rs']\n", **manifests})
    return request.param


def named(check, stem):
    return f"src/{stem}.{'py' if check == 'ruff_format' else 'rs'}"


@pytest.mark.parametrize("dress", [str, lambda text: text.replace("\n", "\r\n"), "\ufeff{}".format])
def test_only_what_the_edit_left_unformatted(check, dress, awkward):
    _, older, added, _ = FORMATTERS[check]
    name = named(check, "--fix x; $(y)")
    awkward.write({name: dress(older)})
    first, second, third = older.splitlines(keepends=True)
    assert introduced(edit(awkward, check, {name: dress(first + third + second)})) == []
    outcome = edit(awkward, check, {name: dress(first + third + second + added)})
    assert introduced(outcome) == [(name.removeprefix("src/"), 4, "format")]


def test_a_missing_last_newline_is_on_the_last_line(check, awkward):
    first = FORMATTERS[check][1].partition("\n")[0]
    assert [line for _, line, _ in introduced(edit(awkward, check, {named(check, "a"): first}))] == [1]


def test_ignored_empty_and_deleted_files_are_clean(check, awkward):
    assert edit(awkward, check, {named(check, "ignored"): FORMATTERS[check][1], named(check, "a"): ""}) == Checked()
    assert edit(awkward, check, {named(check, "a"): None}) == Checked()


def test_a_syntax_error_halts(check, awkward):
    assert [each.halts for each in edit(awkward, check, {named(check, "a"): FORMATTERS[check][3]}).introduced] == [True]


def test_a_broken_config_is_not_checked(check, awkward):
    config, older, _, _ = FORMATTERS[check]
    awkward.write({config: "max_width = 'wide'\n[format]\nquote-style = 3\n"})
    assert isinstance(edit(awkward, check, {named(check, "a"): older}), NotChecked)
