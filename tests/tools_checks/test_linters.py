"""The tools that look at one file at a time, each put to the same questions."""

import json
import os
from dataclasses import dataclass, field

import pytest

from interlinked_harness.checks.findings import Checked, NotApplicable
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit, introduced
from tests.helpers import ROOT, TOKEN

WORKFLOW = "on: push\njobs:\n  one:\n    runs-on: ubuntu-latest\n    steps:\n"
ESLINT = "export default [{ rules: { 'no-undef': 'error' } }, { ignores: ['ignored.js'] }];\n"
BIOME = '{"formatter": {"enabled": false}, "files": {"includes": ["**", "!ignored.js"]}}'
SEMGREP = "rules:\n- {id: no-eval, pattern: eval(...), message: No eval., languages: [python], severity: WARNING}\n"
GITLEAKS = "[[rules]]\nid = 'ticket'\nregex = 'TICKET_[0-9]+'\n[allowlist]\npaths = ['^ignored.py']\n"


@dataclass
class Tool:
    program: str
    name: str  # with a place for the stem
    older: str  # a file with one finding
    added: str  # a last line with another
    code: str
    config: dict = field(default_factory=dict)  # its first file is the one that gets broken
    unparsable: str = ""
    ignores: bool = False


TOOLS = {
    "biome_lint": Tool(
        "biome",
        "{}.js",
        "debugger;\nrun();\n",
        "eval(text);\n",
        "lint/security/noGlobalEval",
        {"biome.json": BIOME},
        "let = (\n",
        True,
    ),
    "eslint": Tool("eslint", "{}.js", "one;\n", "two;\n", "no-undef", {"eslint.config.mjs": ESLINT}, "let = (\n", True),
    "shellcheck": Tool(
        "shellcheck",
        "{}.sh",
        "#!/bin/sh\ncd one\n",
        "unused=1\n",
        "SC2034",
        {".shellcheckrc": ""},
        "#!/bin/sh\nif true\n",
    ),
    "actionlint": Tool(
        "actionlint",
        ".github/workflows/{}.yml",
        WORKFLOW + "      - run: echo ${{ one }}\n",
        "      - run: echo ${{ two }}\n",
        "expression",
        {".github/actionlint.yaml": ""},
        "on: [\n",
    ),
    "hadolint": Tool(
        "hadolint",
        "{}.dockerfile",
        "FROM debian\n",
        "WORKDIR app\n",
        "DL3000",
        {".hadolint.yaml": "ignored: [DL3008]\n"},
        "FRM debian\n",
    ),
    "taplo": Tool(
        "taplo",
        "{}.toml",
        "a = 1\na = 2\nb = 1\nc = 1\n",
        "b = 2\n",
        "",
        {"taplo.toml": "exclude = ['ignored.toml']\n"},
        "a = [\n",
        True,
    ),
    "gitleaks": Tool(
        "gitleaks",
        "{}.py",
        "a = 'TICKET_1'\nb = 1\n",
        "c = 'TICKET_2'\n",
        "ticket",
        {".gitleaks.toml": GITLEAKS},
        "",
        True,
    ),
    "semgrep": Tool(
        "semgrep",
        "{}.py",
        "eval(a)\nb = 1\n",
        "eval(c)\n",
        "no-eval",
        {".semgrep.yml": SEMGREP, ".semgrepignore": "ignored.py\n"},
        "eval(a)\ndef (:\n",
        True,
    ),
    "clang_tidy": Tool(
        "clang-tidy",
        "{}.c",
        "long a = 1l;\nint b;\n",
        "long c = 2l;\n",
        "readability-uppercase-literal-suffix",
        {".clang-tidy": "Checks: '-*,readability-uppercase-literal-suffix'\n"},
        "int (;\n",
    ),
}


@pytest.fixture
def tool(check, using):
    using(TOOLS[check].program, files=TOOLS[check].config)
    return TOOLS[check]


@pytest.mark.parametrize("check", TOOLS)
def test_only_the_new_finding_is_reported_whatever_the_files_name(check, tool, awkward):
    name = tool.name.format("--fix x; $(y) [z]")
    awkward.write({name: tool.older})
    outcome = edit(awkward, check, {name: f"{tool.older}\n{tool.added}"})
    assert introduced(outcome) == [(os.path.basename(name), tool.older.count("\n") + 2, tool.code)]
    assert len(outcome.older) == 1


@pytest.mark.parametrize("check", TOOLS)
def test_many_files_or_none(check, tool, awkward):
    file_count = 3 if check in ("gitleaks", "clang_tidy") else 200
    names = [tool.name.format(f"file{number}") for number in range(file_count)]
    assert len(introduced(edit(awkward, check, dict.fromkeys(names, tool.older)))) == len(names)
    assert edit(awkward, check, {names[0]: None}) in (Checked(), NotApplicable())


@pytest.mark.parametrize("check", [check for check, tool in TOOLS.items() if tool.unparsable])
def test_a_syntax_error_halts(check, tool, awkward):
    outcome = edit(awkward, check, {tool.name.format("a"): tool.unparsable})
    assert any(each.halts for each in outcome.introduced), outcome


# Below a folder with brackets in its name, Taplo's own excludes match nothing.
@pytest.mark.parametrize(
    ("check", "awkward"),
    [(check, "my 'shop' é" if check == "taplo" else "my 'shop' [é]") for check, tool in TOOLS.items() if tool.ignores],
    indirect=["awkward"],
)
def test_a_file_that_the_config_ignores_is_clean(check, tool, awkward):
    assert edit(awkward, check, {tool.name.format("ignored"): tool.older}) == Checked()


@pytest.mark.parametrize("check", TOOLS)
def test_a_broken_config_is_not_checked(check, tool, awkward):
    awkward.write({next(iter(tool.config)): "]] {{ = :\n"})
    outcome = edit(awkward, check, {tool.name.format("a"): tool.older})
    assert isinstance(outcome, NotChecked), outcome


def test_eslint_leaves_its_cache_and_checks_in_place(using):
    config = "export default [{ basePath: import.meta.dirname, rules: { 'no-undef': 'error' } }];\n"
    project = using("eslint", files={"eslint.config.mjs": config, ".eslintcache": "[]", "src/a.js": "one;\n"})
    assert introduced(edit(project, "eslint", {"src/a.js": "one;\n\ntwo;\n"})) == [("a.js", 3, "no-undef")]


def test_biome_says_when_an_edit_left_a_file_unformatted(using):
    project = using("biome", files={"biome.json": "{}", "a.js": "run();\n"})
    assert introduced(edit(project, "biome_lint", {"a.js": "run( );\n"})) == [("a.js", 0, "format")]
    assert introduced(edit(project, "biome_lint", {"a.js": "go();\nrun( );\n"})) == []


def test_shellcheck_leaves_zsh_alone(using):
    project = using("shellcheck")
    assert edit(project, "shellcheck", {"a.zsh": "print ${(U)name}\n"}) == NotApplicable()
    assert edit(project, "shellcheck", {"a.sh": "#!/bin/zsh\nprint ${(U)name}\n"}) == Checked()


def test_gitleaks_never_repeats_a_secret_and_honours_exemptions(using):
    project = using("gitleaks", files={".gitleaksignore": "known.py:github-pat:1\n"})
    text = f"token = '{TOKEN}'\n"
    outcome = edit(
        project,
        "gitleaks",
        dict.fromkeys(("a.py", "known.py", "samples/b.py"), text),
        secret_fixture_paths=("samples/**",),
    )
    assert introduced(outcome) == [("a.py", 1, "github-pat")]
    assert TOKEN not in repr(outcome)


def test_clang_tidy_uses_the_compile_commands_in_both_looks(using):
    tool = TOOLS["clang_tidy"]
    source = f'#include "shop.h"\n{tool.older}'
    project = using("clang-tidy", files={**tool.config, "headers/shop.h": "", "a.c": ""})
    assert "compile_commands.json" in edit(project, "clang_tidy", {"a.c": source}).cause
    command = {"directory": f"{project.project}/build", "file": "../a.c", "command": "cc -I../headers -c ../a.c"}
    project.write({"build/compile_commands.json": json.dumps([command])})
    assert introduced(edit(project, "clang_tidy", {"a.c": source + tool.added})) == [("a.c", 4, tool.code)]


def test_eslint_takes_the_config_that_the_projects_script_names(using):
    files = {
        "package.json": '{"scripts": {"lint": "eslint --fix -c strict.mjs ."}}',
        "eslint.config.mjs": "export default [{}];\n",
        "strict.mjs": "export default [{ rules: { 'no-var': 'error' } }];\n",
    }
    assert introduced(edit(using("eslint", files=files), "eslint", {"a.js": "var a = 1;\n"})) == [("a.js", 1, "no-var")]


@pytest.mark.parametrize("awkward", ["shop"], indirect=True)  # typescript-eslint reads brackets as a glob
def test_eslint_with_types_looks_back_at_the_earlier_text_and_not_at_the_disk(using):
    """The finding is on a line that the edit leaves alone, so only the earlier text shows it to be new."""
    config = (
        "import { parser } from 'typescript-eslint';\n"
        "const languageOptions = { parser, parserOptions: { project: true } };\n"
        "export default [{ files: ['*.ts'], languageOptions, rules: { 'no-unused-vars': 'error' } }];\n"
    )
    text = "const price = 1;\nexport const a = 1;\nexport const b = 1;\nexport const total = price;\n"
    project = using("eslint", files={"eslint.config.mjs": config, "tsconfig.json": "{}", "a.ts": text})
    (project.project / "node_modules").symlink_to(ROOT / "tests/tools/node_modules")
    outcome = edit(project, "eslint", {"a.ts": text.replace("= price", "= 2")})
    assert introduced(outcome) == [("a.ts", 1, "no-unused-vars")]
