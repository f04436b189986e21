"""When each check is on, and that a tool which does not work is never taken for a clean result."""

import shutil

import pytest

from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit

# The program, a file that it checks, and a sign that the project uses it.
USES = {
    "biome_lint": ("biome", "a.ts", {"package.json": '{"devDependencies": {"@biomejs/biome": "2"}}'}),
    "eslint": ("eslint", "a.ts", {"eslint.config.js": ""}),
    "affected_tests": ("vitest", "a.test.ts", {"vitest.config.ts": ""}),
    "ruff_format": ("ruff", "a.py", {"Makefile": "lint:\n\t$(BIN)/ruff format --check\n"}),
    "prettier_format": ("prettier", "a.md", {"package.json": '{"prettier": {}}'}),
    "oxfmt_format": ("oxfmt", "a.ts", {"package.json": '{"scripts": {"format": "oxfmt"}}'}),
    "black_format": ("black", "a.py", {"Makefile": "format:\n\t$(VENV)/bin/black .\n"}),
    "vue_tsc": ("vue-tsc", "a.vue", {"tsconfig.json": "{}", "package.json": '{"scripts": {"a": "vue-tsc -b"}}'}),
    "svelte_check": ("svelte-check", "a.svelte", {"package.json": '{"devDependencies": {"svelte-check": "4"}}'}),
    "astro_check": ("astro", "a.astro", {"package.json": '{"scripts": {"build": "astro check && astro build"}}'}),
    "cargo_check": ("cargo", "a.rs", {"Cargo.toml": ""}),
    "cargo_clippy": ("cargo", "a.rs", {"Cargo.toml": "[lints.clippy]\n"}),
    "rustfmt_check": ("rustfmt", "a.rs", {".github/workflows/ci.yml": "run: cargo +nightly fmt --check\n"}),
    "go_build": ("go", "a.go", {"go.mod": ""}),
    "golangci_lint": ("golangci-lint", "a.go", {"go.mod": "", ".golangci.yml": ""}),
    "c_compile": ("make", "a.c", {"Makefile": ""}),
    "clang_tidy": ("clang-tidy", "a.c", {".clang-tidy": ""}),
    "shellcheck": ("shellcheck", "a.sh", {".pre-commit-config.yaml": "- id: shellcheck\n"}),
    "actionlint": ("actionlint", ".github/workflows/a.yml", {".github/actionlint.yml": ""}),
    "hadolint": ("hadolint", "Dockerfile", {".hadolint.yaml": ""}),
    "taplo": ("taplo", "a.toml", {".taplo.toml": ""}),
    "semgrep": ("semgrep", "a.py", {".semgrep/rules.yml": ""}),
    "gitleaks": ("gitleaks", "a.py", {".github/workflows/ci.yml": "uses: gitleaks/gitleaks-action@v2\n"}),
    "dependency_audit": ("pip-audit", "requirements.txt", {}),
    "lint_import": ("make", "a.txt", {"Makefile": "lint:\n"}),
}


@pytest.fixture
def bare(awkward, monkeypatch):
    """With nothing but git on PATH."""
    (awkward.home / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(awkward.home))
    return awkward


def is_on(check, name, project):
    return (
        BUILT_IN[check].coverage.covers(name)
        and BUILT_IN[check].locate(project.project / name, project.project) is not None
    )


@pytest.mark.parametrize("check", USES)
def test_a_check_needs_a_sign_of_its_tool(check, bare):
    _, name, signs = USES[check]
    assert is_on(check, name, bare) is (not signs)
    bare.write(signs)
    assert is_on(check, name, bare)


@pytest.mark.parametrize("check", USES)
def test_a_missing_or_broken_tool_is_not_checked(check, bare, stand_in):
    program, name, signs = USES[check]
    bare.write(signs)
    assert "not installed" in edit(bare, check, {name: "one\n"}).cause
    # When all is well, these print nothing or free text.
    quiet = ("make", "clang-tidy", "taplo", "ruff", "rustfmt", "prettier", "oxfmt", "black")
    garbage = [] if program in quiet else ["echo '{not json'", "true"]
    for script in ("echo boom >&2; exit 1", "exit 2", "kill -SEGV $$", *garbage):
        stand_in(program, script)
        assert isinstance(edit(bare, check, {name: f"{script}\n"}), NotChecked), script


@pytest.mark.parametrize(
    ("check", "name", "files", "used"),
    [
        ("ruff_format", "a.py", {"pyproject.toml": "[tool.ruff.lint]\n"}, False),
        ("ruff_format", "a.py", {"pyproject.toml": "[tool.ruff.format]\n[tool.black]\n"}, False),
        ("ruff_format", "a.py", {"ruff.toml": "[format]\n", "requirements.txt": "black\n"}, False),
        ("ruff_format", "a.py", {"pyproject.toml": '[tool.ruff.format]\n[tool.isort]\nprofile = "black"\n'}, True),
        ("ruff_format", "a.py", {".pre-commit-config.yaml": "- id: ruff-format\n", ".venv/bin/black": ""}, True),
        ("black_format", "a.py", {"requirements.txt": "black\n", "tox.ini": "[testenv]\ndeps =\n  black\n"}, False),
        ("black_format", "a.py", {"Makefile": "a:\n\tisort --profile black .\n\tpip install black\n"}, False),
        ("black_format", "a.py", {"pyproject.toml": "[tool.black]\n", "Makefile": "a:\n\truff format\n"}, False),
        ("black_format", "a.py", {"noxfile.py": 'session.run("black", "--check", *files)'}, True),
        ("prettier_format", "a.ts", {"package.json": '{"devDependencies": {"prettier": "3"}}'}, False),
        ("prettier_format", "a.ts", {".prettierrc": "", ".oxfmtrc.json": "{}"}, False),
        ("astro_check", "a.astro", {"package.json": '{"scripts": {"build": "astro build"}}'}, False),
        ("svelte_check", "b/a.ts", {**USES["svelte_check"][2], "b/tsconfig.json": "{}"}, False),
        ("cargo_clippy", "a.rs", {"Cargo.toml": ""}, False),
        ("rustfmt_check", "a.rs", {"Cargo.toml": ""}, False),
        ("golangci_lint", "a.go", {"go.mod": ""}, False),
        ("actionlint", "compose.yml", {".github/actionlint.yml": ""}, False),
        ("gitleaks", "tests/test_a.py", {".gitleaks.toml": ""}, False),
    ],
)
def test_near_misses(check, name, files, used, bare):
    bare.write(files)
    assert is_on(check, name, bare) is used


@pytest.mark.parametrize("check", ["shellcheck", "actionlint", "hadolint", "taplo"])
def test_being_on_path_is_enough(check, using):
    program, name, _ = USES[check]
    assert is_on(check, name, using(program))
