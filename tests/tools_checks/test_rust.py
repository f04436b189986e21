import pytest

from interlinked_harness.checks.findings import Checked
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit, introduced

PRICE = "pub fn price() -> u32 {\n    1\n}\n"
OLDER = 'pub fn older() -> u32 {\n    "old"\n}\n'


def package(name, rest=""):
    return f"[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}"


@pytest.fixture
def workspace(using):
    files = {
        "Cargo.toml": "[workspace]\nresolver = '2'\nmembers = ['core', 'app']\n[workspace.lints.clippy]\n",
        "core/Cargo.toml": package("shop"),
        "core/src/lib.rs": PRICE,
        "app/Cargo.toml": package("app", "[dependencies]\nshop = { path = '../core' }\n"),
        "app/src/lib.rs": "pub fn total() -> u32 {\n    shop::price()\n}\n",
    }
    return using("cargo", "cargo-clippy", files=files)


def test_a_new_error_in_another_crate_and_no_older_one(workspace):
    workspace.write(
        {"app/src/lib.rs": "mod old;\npub fn total() -> u32 {\n    shop::price()\n}\n", "app/src/old.rs": OLDER}
    )
    assert introduced(edit(workspace, "cargo_check", {"core/src/lib.rs": f"\n{PRICE}"})) == []
    outcome = edit(workspace, "cargo_check", {"core/src/lib.rs": PRICE.replace("u32", "i64")})
    assert introduced(outcome) == [("lib.rs", 3, "E0308")]
    assert outcome.introduced[0].path == f"{workspace.project}/app/src/lib.rs"
    assert not outcome.introduced[0].halts


def test_neither_look_poisons_the_next(workspace):
    for _ in range(3):
        broken = edit(workspace, "cargo_check", {"core/src/lib.rs": PRICE.replace("1", "x")})
        assert introduced(broken) == [("lib.rs", 2, "E0425")]
        assert broken.introduced[0].halts  # the crate that uses this one was never reached
        assert edit(workspace, "cargo_check", {"core/src/lib.rs": PRICE}) == Checked()


def test_an_odd_name_a_deletion_and_a_syntax_error(workspace):
    name = "--fix x; $(y).rs"
    changes = {f"app/src/{name}": OLDER, "app/src/lib.rs": f'#[path = "{name}"]\nmod odd;\n'}
    assert introduced(edit(workspace, "cargo_check", changes)) == [(name, 2, "E0308")]
    assert [each.halts for each in edit(workspace, "cargo_check", {f"app/src/{name}": None}).introduced] == [True]
    assert [each.halts for each in edit(workspace, "cargo_check", {"app/src/lib.rs": "fn (\n"}).introduced] == [True]


def test_an_outdated_lock_file_is_left_alone(workspace):
    workspace.write({"Cargo.lock": "version = 4\n"})
    assert edit(workspace, "cargo_check", {"core/src/lib.rs": f"\n{PRICE}"}) == Checked()


def test_a_crates_first_file(using):
    project = using("cargo", files={"Cargo.toml": package("shop")})
    assert introduced(edit(project, "cargo_check", {"src/lib.rs": OLDER})) == [("lib.rs", 2, "E0308")]


@pytest.mark.parametrize("check", ["cargo_check", "cargo_clippy"])
@pytest.mark.parametrize("rest", ["[dependencies]\nnot-fetched = '1'\n", "]]"])
def test_a_crate_that_cannot_be_built_is_not_checked(check, rest, workspace):
    workspace.write({"core/Cargo.toml": package("shop", rest)})
    outcome = edit(workspace, check, {"core/src/lib.rs": f"\n{PRICE}"})
    assert isinstance(outcome, NotChecked)
    assert "cargo fetch" in outcome.cause


def test_clippy_reports_new_lints_and_waits_for_code_that_compiles(workspace):
    older = PRICE.replace("1", "return 1;")
    workspace.write({"core/src/lib.rs": older})
    outcome = edit(
        workspace, "cargo_clippy", {"core/src/lib.rs": f"{older}pub fn same(a: bool) -> bool {{\n    a == true\n}}\n"}
    )
    assert introduced(outcome) == [("lib.rs", 5, "clippy::bool_comparison")]
    outcome = edit(workspace, "cargo_clippy", {"app/src/lib.rs": OLDER + OLDER.replace("older", "other")})
    assert [(each.code, each.halts) for each in outcome.introduced] == [("compile", True)]


def test_a_build_script_writes_only_in_the_copy(workspace):
    script = 'fn main() {\n    std::fs::write("include/shop.h", "generated").unwrap();\n}\n'
    workspace.write({"core/build.rs": script, "core/include/shop.h": ""})
    assert edit(workspace, "cargo_check", {"core/src/lib.rs": f"\n{PRICE}"}) == Checked()
