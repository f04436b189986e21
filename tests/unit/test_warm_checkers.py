"""Warm checkers answer as a cold run does, and are kept within bounds."""

import json
import os
import random
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from interlinked_harness.checks.compare import run_check
from interlinked_harness.checks.findings import CheckRequest, NotApplicable, Tuning
from interlinked_harness.checks.warm import keeper, typescript_servers
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project.files import Stamp
from interlinked_harness.core.project.locations import Project
from interlinked_harness.graph.javascript.reach import Reach
from interlinked_harness.graph.javascript.resolver import certain_target
from interlinked_harness.graph.javascript.tsconfig import TsConfig
from tests.checking import edit, introduced
from tests.helpers import GOOD, NODE_MODULES, ROOT, TYPE_ERROR, require
from tests.sandbox import seed_mypy

OPTIONS = {"strict": True, "lib": ["es5"], "types": [], "module": "esnext", "moduleResolution": "bundler"}
TSCONFIG = {"compilerOptions": OPTIONS | {"skipLibCheck": True, "paths": {"@/*": ["./src/*"]}}, "include": ["src"]}
# Each file has variants, and a type travels between them by every kind of import.
TYPESCRIPT = {
    "src/base.ts": [
        "export function make(): number { return 1; }\nexport default 1;\n",
        "export function make(): number { return 'a'; }\nexport default 1;\n",
        "export function make(): string { return 'a'; }\nexport default 'a';\n",
        "export function make() { return true; }\n",
        "export const make = (;\n",
        None,
    ],
    "src/lib/index.ts": ["export * from '../base';\n", "export { make } from '@/base';\n", "export {};\n"],
    "src/lib.ts": [None, None, "export const make = () => [1];\n"],
    "src/middle.ts": [
        "import * as lib from './lib';\nconst made = lib.make();\nexport { made as value };\n",
        "import one from './base';\nexport const value = one;\n",
    ],
    "src/globals.d.ts": ["declare const limit: number;\n", "declare const limit: string;\n"],
    "src/top.ts": [
        "import { value } from './middle';\nexport const a: number = value;\nexport const b: number = limit;\n",
        "export const a: typeof import('./middle').value = 1;\nexport * from '../outside';\n",
    ],
    "outside.ts": ["export const c: number = 1;\n", "export const c: number = 'a';\n"],
}
PYTHON = {
    "shop/base.py": [
        "def make() -> int:\n    return 1\n",
        "def make() -> int:\n    return 'a'\n",
        "def make() -> str:\n    return 'a'\n",
        "def make() -> int:\n    return 1  # type: ignore\n",
        None,
    ],
    "shop/middle.py": [
        "from shop.base import make\n\nclass Box:\n    def __init__(self) -> None:\n        self.value = make()\n",
        "class Box:\n    def __init__(self) -> None:\n        self.value = 'a'\n",
    ],
    "main.py": [
        "from shop.middle import Box\n\ndef use() -> int:\n    return Box().value\n",
        "from shop.middle import Box\n\ndef use() -> int:\n    return len(Box().value)\n",
    ],
}
MYPY_CONFIG = "[tool.mypy]\nwarn_unused_ignores = true\n"
PROGRAMS = {
    "typescript": NODE_MODULES / "typescript/bin/tsc",
    "typescript7": NODE_MODULES / "typescript7/bin/tsc",
    "pyright": NODE_MODULES / ".bin/pyright",
    "ty": ROOT / "tests/tools/.venv/bin/ty",
}


def using(box, tool):
    """Gives the check's id."""
    box.add_python_project()
    require(tool == "mypy" or (shutil.which("node") and PROGRAMS[tool].exists()), f"{tool}, from `make tools`")
    if tool.startswith("typescript"):
        box.write({"tsconfig.json": json.dumps(TSCONFIG), "src/first.ts": "export {};\n"})
        (box.project / "node_modules/.bin").mkdir(parents=True)
        (box.project / "node_modules/.bin/tsc").symlink_to(PROGRAMS[tool])
        return "typescript"
    if tool == "mypy":
        box.write({"pyproject.toml": MYPY_CONFIG})
        seed_mypy(box, MYPY_CONFIG)
    else:
        box.write({"pyproject.toml": f"[tool.{tool}]\n"})
        for program in PROGRAMS[tool].parent.glob(f"{tool}*"):
            (box.project / ".venv/bin" / program.name).symlink_to(program)
    return "python_typecheck"


def everything(outcome):
    return sorted((each.path, each.line, each.code, each.halts) for each in (*outcome.introduced, *outcome.older))


def servers():
    return sorted(child.pid for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(("tool", "steps"), [("typescript", 12), ("typescript7", 40), ("mypy", 12), ("pyright", 5)])
def test_after_any_changes_the_findings_are_a_cold_runs(tool, steps, awkward):
    check = using(awkward, tool)
    variants, probe = (TYPESCRIPT, "src/first.ts") if check == "typescript" else (PYTHON, "shop/__init__.py")
    texts = {name: each[0] for name, each in variants.items()}
    awkward.write({name: text for name, text in texts.items() if text})
    chance, results = random.Random(os.environ.get("SEED", tool)), set()
    for _ in range(steps):
        for name in chance.sample(sorted(variants), chance.choice([1, 1, 1, 3])):  # behind its back, as a checkout does
            text = texts[name] = chance.choice([each for each in variants[name] if each != texts[name]])
            (awkward.project / name).unlink(missing_ok=True) if text is None else awkward.write({name: text})
        same = {probe: (awkward.project / probe).read_text()}
        warm = everything(edit(awkward, check, same))
        assert servers()
        assert warm == everything(edit(awkward, check, same, most_mb=0, looks_back=False))
        results.add(tuple(warm))
    assert len(results) > 1


@pytest.mark.parametrize(("tool", "most_mb"), [("mypy", 4096), ("pyright", 4096), ("pyright", 0), ("ty", 4096)])
def test_python_gets_its_own_checker_and_hears_of_other_files(tool, most_mb, awkward):
    check = using(awkward, tool)
    awkward.write({"tests/use.py": "from shop.cart import total\n\ntotal([1])\n" + TYPE_ERROR})
    found = introduced(edit(awkward, check, {"shop/cart.py": GOOD.replace("list", "set")}, most_mb=most_mb))
    assert [each[:2] for each in found] == [("use.py", 3)]


@pytest.mark.parametrize("most_mb", [0, 4096])
@pytest.mark.parametrize("tool", ["mypy", "ty", "typescript7"])
def test_a_new_file_does_not_make_the_projects_older_errors_new(tool, most_mb, awkward):
    check = using(awkward, tool)
    awkward.write({"shop/old.py": TYPE_ERROR, "src/old.ts": "export const a: number = '';\n"})
    outcome = edit(awkward, check, {"src/new/a.ts" if check == "typescript" else "new/a.py": ""}, most_mb=most_mb)
    assert (introduced(outcome), len(outcome.older)) == ([], 1)


def test_the_seeded_cache_is_the_one_that_mypy_uses(awkward):
    check = using(awkward, "mypy")
    (seeded,) = Project(awkward.project).caches.iterdir()
    assert introduced(edit(awkward, check, {"shop/cart.py": GOOD + "\n"}, most_mb=0)) == []
    assert list(Project(awkward.project).caches.iterdir()) == [seeded]


def test_a_fixture_that_does_not_parse_does_not_stop_mypy(awkward):
    check = using(awkward, "mypy")
    awkward.write({"data/broken.py": "def (\n"})
    assert introduced(edit(awkward, check, {"shop/cart.py": TYPE_ERROR})) == [("cart.py", 1, "assignment")]


@pytest.mark.parametrize("tool", ["typescript", "typescript7"])
def test_a_checker_is_kept_until_it_crashes_or_its_config_changes(tool, awkward):
    check = using(awkward, tool)
    awkward.write({"base.json": "{}", "tsconfig.json": json.dumps(TSCONFIG | {"extends": "./base"})})

    def codes(number):
        outcome = edit(awkward, check, {"src/first.ts": f"export function f(unused: {number}): void {{}}\n"})
        return [code for _, _, code, _ in everything(outcome)], servers()

    (none, first), (_, second) = codes(1), codes(2)
    assert (none, len(first), second) == ([], 1, first)
    for process in (*psutil.Process(first[0]).children(), psutil.Process(first[0])):
        process.kill()
    none, third = codes(3)
    awkward.write({"base.json": '{"compilerOptions": {"noUnusedParameters": true}}'})
    unused, fourth = codes(4)
    assert (none, unused, len({*first, *third, *fourth})) == ([], ["TS6133"], 3)
    keeper.stop_idle(60, time.monotonic())
    assert servers() == fourth
    keeper.stop_idle(60, time.monotonic() + 61)
    assert servers() == []


def test_one_that_keeps_outgrowing_its_limit_is_parked(awkward):
    check = using(awkward, "typescript7")
    outcomes = []
    for _ in range(4):
        outcomes.append(edit(awkward, check, {"src/first.ts": "export {};\n"}, most_mb=1))
        keeper.stop_oversized(1)
        assert servers() == []
    assert [isinstance(each, NotChecked) for each in outcomes] == [False, False, False, True]
    assert "max_rss_mb" in outcomes[-1].cause
    assert introduced(edit(awkward, check, {"src/first.ts": "export {};\n"}, most_mb=2000)) == []


@pytest.mark.parametrize(
    ("text", "reached"),
    [
        ("export function f(): number { return 2; } // two\nexport const g = 1;\n", "a"),
        ("export function f(): number { return 1; }\nexport const g = 1, h = 2;\n", "a all g"),
        ("export function f(): string { return ''; }\nexport const g = 1;\n", "a all f far"),
        ("export function f(): number { return 1; }\nexport const g = 1;\ndeclare global {}\n", "a all body f far g"),
    ],
)
def test_an_edit_reaches_only_the_files_that_use_what_it_changed(text, reached):
    before = {
        "/a.ts": "export function f(): number { return 1; }\nexport const g = 1;\n",
        "/all.ts": "export * from './a';\n",
        "/f.ts": "import * as a from './all';\nexport const x = a.f();\nexport function y(): void { a.f(); }\n",
        "/g.ts": "import { g } from './all.js';\n",
        "/far.ts": "import { x } from '@/f';\n",
        "/body.ts": "import { y } from './f';\n",
    }
    assert Reach().affected(before, before | {"/a.ts": text}, ()) == {f"/{name}.ts" for name in reached.split()}


@pytest.mark.parametrize("tool", ["typescript", "typescript7"])
@pytest.mark.parametrize("joined_by", ["references", "package", "alias"])
def test_an_error_in_a_project_that_uses_the_edited_one(joined_by, tool, awkward):
    check = using(awkward, tool)
    options = OPTIONS | {"skipLibCheck": True}
    app = {
        "references": {"compilerOptions": options, "references": [{"path": "../lib"}]},
        "package": {"compilerOptions": options},
        "alias": {"compilerOptions": options | {"paths": {"lib": ["../lib/index.ts"]}}},
    }[joined_by]
    specifier = "../lib" if joined_by == "references" else "lib"
    awkward.write(
        {
            "lib/tsconfig.json": json.dumps({"compilerOptions": options | {"composite": True, "outDir": "dist"}}),
            "lib/package.json": '{"name": "lib", "types": "index.ts"}',
            "lib/index.ts": "export const f = (x: number) => x;\n",
            "app/tsconfig.json": json.dumps(app),
            "app/package.json": json.dumps({"dependencies": {"lib": "*"} if joined_by == "package" else {}}),
            "app/m.ts": f"import {{ f }} from '{specifier}';\nf(1);\nf();\n",
        }
    )
    (awkward.project / "node_modules/lib").symlink_to(awkward.project / "lib")
    changes = {"lib/index.ts": "export const f = (x: string) => x;\n", "lib/new.ts": "import './index';\n"}
    assert introduced(edit(awkward, check, changes)) == [("m.ts", 2, "TS2345")]


@pytest.mark.parametrize("most_mb", [0, 4096])
def test_mypy_with_namespace_packages_scripts_and_files_of_one_name(most_mb, awkward):
    check = using(awkward, "mypy")
    use = "from ns.sub.m import total\n\ntotal([1])\n"
    awkward.write({"src/ns/sub/m.py": GOOD, "tests/a/test_it.py": use, "tests/b/test_it.py": use})
    awkward.write({"scripts/util.py": use, "scripts/run.py": "import scripts.util\n"})
    awkward.write({"my-tools/helper.py": use, "my-tools/main.py": "import helper\n"})
    outcome = edit(awkward, check, {"src/ns/sub/m.py": GOOD.replace("list", "set")}, most_mb=most_mb)
    assert sorted(name for name, _, _ in introduced(outcome)) == ["helper.py", "test_it.py", "test_it.py", "util.py"]
    assert outcome.older == ()


@pytest.mark.parametrize("tool", ["typescript", "typescript7"])
def test_typescript_follows_json_and_a_config_that_nothing_refers_to(tool, awkward):
    check = using(awkward, tool)
    use = "import data from './data.json';\nexport const a = data.a;\nexport const older = data.never;\n"
    awkward.write({"src/data.json": '{"a": 1}', "src/first.ts": use})
    awkward.write({"tsconfig.test.json": '{"extends": "./tsconfig.json", "include": ["test"]}'})
    assert edit(awkward, check, {"other.json": "{}", "other.js": ""}) == NotApplicable()
    assert servers() == []
    assert introduced(edit(awkward, check, {"src/data.json": '{"b": 1}'})) == [("first.ts", 2, "TS2339")]
    assert introduced(edit(awkward, check, {"test/a.ts": "export const a: number = '';\n"})) == [("a.ts", 1, "TS2322")]


@pytest.mark.parametrize("most_mb", [0, 4096])
def test_a_file_outside_every_tsconfig_is_still_parsed(most_mb, awkward):
    check = using(awkward, "typescript7")
    script = "export const a: string = 1;\n"
    assert edit(awkward, check, {"tools/build.ts": script}, most_mb=most_mb) == NotApplicable()
    outcome = edit(awkward, check, {"tools/build.ts": script + "}}) junk\n"}, most_mb=most_mb)
    assert introduced(outcome) == [("build.ts", 2, "")]


def test_a_server_that_watches_the_disk_is_shown_every_file(awkward, monkeypatch):
    """It ignores the disk for a file that it has been shown. Otherwise an edit could leak into an earlier state."""
    monkeypatch.setattr(typescript_servers, "_TAKES_WATCH_EVENTS", (99, 0))
    shown, show = set(), typescript_servers.TsServer.show
    monkeypatch.setattr(
        typescript_servers.TsServer, "show", lambda self, texts: shown.update(texts) or show(self, texts)
    )
    check = using(awkward, "typescript")
    awkward.write({"src/other.ts": "export {};\n"})
    monkeypatch.setattr(Stamp, "is_older_than", lambda self, moment: True)
    assert introduced(edit(awkward, check, {"src/new.ts": "export {};\n"})) == []
    assert {Path(path).name for path in shown} == {"first.ts", "other.ts", "new.ts"}


def test_an_edit_made_during_the_warm_up_is_not_taken_for_older(awkward):
    check, programs = using(awkward, "mypy"), awkward.project / ".venv/bin"
    real = (programs / "mypy").resolve()
    (programs / "mypy").unlink()
    (programs / "dmypy").symlink_to(real.with_name("dmypy"))
    awkward.write(
        {"../late.py": TYPE_ERROR, ".venv/bin/mypy": f'#!/bin/sh\nmv ../late.py shop/cart.py\nexec "{real}" "$@"\n'}
    )
    (programs / "mypy").chmod(0o755)
    tree, cart = str(awkward.project), str(awkward.project / "shop/cart.py")
    for files in ({}, {cart: Baseline(GOOD.encode())}):
        request = CheckRequest(check, tree, tree, files, 120, tuning=Tuning(most_mb=4096))
        outcome = run_check(request, Project(awkward.project), awkward.home)
    assert introduced(outcome) == [("cart.py", 1, "assignment")]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("tool", ["typescript", "typescript7", "pyright"])
def test_a_server_watches_nothing_itself(tool, awkward):
    check = using(awkward, tool)
    awkward.write({"node_modules/left/index.d.ts": "export const a: 1;\n", "node_modules/other/deep/a.js": ""})
    changes = {"src/first.ts": "import 'left';\nimport 'absent';\n"} if check == "typescript" else {"a.py": GOOD}
    edit(awkward, check, changes)
    details = [Path(f"/proc/{child.pid}/fdinfo") for child in psutil.Process().children(recursive=True)]
    assert details
    assert not [each for folder in details for each in folder.iterdir() if "inotify wd" in each.read_text()]


def test_imported_json_is_followed_without_git_too(awkward):
    check = using(awkward, "typescript7")
    shutil.rmtree(awkward.project / ".git")
    awkward.write({"src/data.json": '{"a": 1}', "src/first.ts": "import data from './data.json';\ndata.a;\n"})
    assert introduced(edit(awkward, check, {"src/data.json": '{"b": 1}'})) == [("first.ts", 2, "TS2339")]


def test_an_alias_reaches_only_the_file_that_it_names(awkward):
    files = {"a.ts": "export const x = 1", "b.ts": "export const x = 1"}
    awkward.write(files | {f"use_{name}.ts": f"import {{ x }} from '@/{name}'\nx" for name in "ab"})
    before = {str(path): path.read_text() for path in awkward.project.glob("*.ts")}
    config = TsConfig(paths={"@/*": ["./*"]}, paths_folder=awkward.project)
    target_of = partial(certain_target, str(awkward.project), configs=[config])
    reached = Reach().affected(before, before | {f"{awkward.project}/a.ts": "export const x = ''"}, (), target_of)
    assert reached == {f"{awkward.project}/{name}.ts" for name in ("a", "use_a")}
