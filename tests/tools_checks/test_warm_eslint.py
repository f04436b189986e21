"""ESLint stays loaded between edits, and still says what its command line would."""

import random

import psutil
import pytest

from tests.checking import edit, introduced
from tests.helpers import ROOT
from tests.sandbox import Sandbox

CONFIG = """
import { parser, plugin } from 'typescript-eslint';
import rules from './rules.mjs';
const languageOptions = { parser, parserOptions: { OPTION: true } };
export default [{ ignores: ['ignored.ts'] }, { files: ['*.ts'], languageOptions, plugins: { ts: plugin }, rules }];
"""
RULES = "export default { 'ts/no-floating-promises': 'error' };\n"
PLAIN, ASYNC = "export function save() {}\n", "export async function save() {}\n"
USE = "import { save } from './save';\nimport * as ignored from './ignored';\nsave();\nignored.save();\n"


@pytest.fixture
def awkward(tmp_path):
    """A plain name, since typescript-eslint reads brackets in a folder's name as a glob."""
    return Sandbox(tmp_path)


def typed(using, option):
    files = {"eslint.config.mjs": CONFIG.replace("OPTION", option), "rules.mjs": RULES, "use.ts": USE}
    tsconfig = '{"compilerOptions": {"types": [], "lib": ["es2020"]}}'
    project = using("eslint", files=files | {"tsconfig.json": tsconfig, "save.ts": PLAIN, "ignored.ts": PLAIN})
    (project.project / "node_modules").symlink_to(ROOT / "tests/tools/node_modules")
    return project


def servers():
    return {each.pid for each in psutil.Process().children() if "eslint_server" in " ".join(each.cmdline())}


def lines_found(project):
    return [each.line for each in edit(project, "eslint", {"use.ts": USE}, looks_back=False).older]


@pytest.mark.parametrize("option", ["project", "projectService"])
def test_type_aware_rules_follow_other_files_without_a_new_start(option, using):
    project = typed(using, option)
    assert lines_found(project) == []
    first, chance = servers(), random.Random(option)
    for text in (ASYNC, PLAIN, ASYNC):
        edit(project, "eslint", {"save.ts": text}) if chance.random() < 0.5 else project.write({"save.ts": text})
        assert lines_found(project) == ([3] if text == ASYNC else [])
    assert introduced(edit(project, "eslint", {"use.ts": f"{USE}\n\nsave();\n"})) == [
        ("use.ts", 7, "ts/no-floating-promises")
    ]
    assert (len(first), servers()) == (1, first)


def test_what_it_cannot_be_shown_makes_it_start_again(using):
    project = typed(using, "projectService")
    (project.project / "save.ts").unlink()
    assert lines_found(project) == []
    project.write({"save.ts": ASYNC})
    assert lines_found(project) == [3]
    project.write({"ignored.ts": ASYNC})
    assert lines_found(project) == [3, 4]
    project.write({"rules.mjs": "export default {};\n"})
    assert lines_found(project) == []
