import json
import random
import sqlite3

import pytest

from interlinked_harness.graph import live
from interlinked_harness.graph.cycles import loaded_by, tangles, way_back
from interlinked_harness.graph.languages import outline_of
from interlinked_harness.graph.live import LiveGraph, StillBuilding, TooLarge, graph_once
from interlinked_harness.graph.outline import Topic
from interlinked_harness.graph.relations import summary_of
from interlinked_harness.graph.signatures import reshaped
from interlinked_harness.graph.summary import cache_file, summaries_of
from tests.helpers import ROOT, settle


def built(box, files):
    box.write({name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()})
    return graph_once(str(box.project), box.home)


def targets(graph, name):
    return sorted({graph.name_of(link.target) for link in graph.modules[f"{graph.tree}/{name}"].links})


def options(**chosen):
    return {"compilerOptions": chosen}


SOURCES = """packages/app/src/a.ts packages/app/src/db.ts packages/app/src/lib/index.tsx packages/app/src/lib/x.ts
packages/app/src/m.mts packages/app/src/plain.js packages/app/src/plain.d.ts packages/app/src/data.json
packages/app/src/App.vue packages/app/made/routes.ts packages/app/tools/a.ts ui/button.tsx packages/kit/code/index.ts
packages/kit/code/parts/p.ts packages/old/src/main.ts packages/skipped/index.js local/index.js fixtures/react/index.js
"""
MONOREPO = {
    "package.json": {"workspaces": ["packages/*", "!packages/skipped"]},
    "base.json": "\ufeff// shared\r\n"
    + json.dumps(options(paths={"@/*": ["${configDir}/src/*"], "@/ui/*": ["./ui/*"]})),
    "packages/app/package.json": {
        "name": "app",
        "imports": {"#db": {"browser": "./src/a.js", "node": "./src/db.js"}, "#lib/*": "./src/lib/*.js"},
        "dependencies": {"local": "file:../../local"},
    },
    "packages/app/tsconfig.json": {
        "files": [],
        "references": [{"path": "./tsconfig.tools.json"}, {"path": "./tsconfig.app.json"}],
    },
    "packages/app/tsconfig.app.json": {"extends": "../../base", "include": ["src/**/*"]}
    | options(rootDirs=["src", "made"]),
    "packages/app/tsconfig.tools.json": {"include": ["tools"]} | options(paths={"@/*": ["./tools/*"]}),
    "packages/kit/package.json": {
        "name": "@shop/kit",
        "exports": {".": {"types": "./out/index.d.ts", "default": "./out/index.js"}, "./parts/*": "./code/parts/*.ts"},
    },
    "packages/kit/tsconfig.json": options(outDir="out", rootDir="code"),
    "packages/old/package.json": {"name": "old", "main": "dist/main.js"},
    "packages/skipped/package.json": {"name": "skipped"},
    "local/package.json": {"name": "local"},
    "fixtures/react/package.json": {"name": "react"},
} | dict.fromkeys(SOURCES.split(), "export {}")
SRC = "packages/app/src/"
JAVASCRIPT = {
    "import { a } from './a'": [SRC + "a.ts"],
    "import type { A } from './a.js'": [SRC + "a.ts"],
    "export * from './m.mjs'": [SRC + "m.mts"],
    "export type * from './lib'": [SRC + "lib/index.tsx"],
    "const later = () => import('./lib/')": [SRC + "lib/index.tsx"],
    "type T = typeof import('./a')": [SRC + "a.ts"],
    "import a = require('./a')": [SRC + "a.ts"],
    "const { a } = require(`./a`)": [SRC + "a.ts"],
    "import './plain.js'": [SRC + "plain.d.ts", SRC + "plain.js"],
    "import d from './data.json' with { type: 'json' }": [SRC + "data.json"],
    "import App from './App.vue'": [SRC + "App.vue"],
    "import './routes'": ["packages/app/made/routes.ts"],
    "import '@/a'": [SRC + "a.ts"],
    "import '@/ui/button'": ["ui/button.tsx"],
    "import '#db'; import '#lib/x'": [SRC + "db.ts", SRC + "lib/x.ts"],
    "import '@shop/kit'": ["packages/kit/code/index.ts"],
    "import '@shop/kit/parts/p'": ["packages/kit/code/parts/p.ts"],
    "import 'old'": ["packages/old/src/main.ts"],
    "import 'local'": ["local/index.js"],
    "import 'react'; import 'skipped'; import 'node:fs' // import './a'": [],
    "export const f: {\n  <A>(a: A): A\n  <B>(b: B): B\n} = g\nimport './a'": [SRC + "a.ts"],
}


def test_javascript_imports_lead_to_their_files(awkward):
    files = {f"{SRC}case{number}.ts": text for number, text in enumerate(JAVASCRIPT)}
    others = {"packages/app/tools/b.ts": "import '@/a'", SRC + "Page.svelte": "<p/>\n<script>import './a'</script>"}
    graph = built(awkward, MONOREPO | files | others)
    assert {text: targets(graph, name) for name, text in files.items()} == JAVASCRIPT
    assert [targets(graph, name) for name in others] == [["packages/app/tools/a.ts"], [SRC + "a.ts"]]


def test_pnpm_lists_its_own_workspaces(awkward):
    files = {
        "pnpm-workspace.yaml": "packages:\r\n\r\n  - 'libs/*'\r\nother:\r\n  - 'x/*'\r\n",
        "a.ts": "import 'l'; import 'x'",
    }
    packages = {"libs/l/package.json": {"name": "l"}, "x/x/package.json": {"name": "x"}}
    graph = built(awkward, files | packages | {"libs/l/index.ts": "", "x/x/index.ts": ""})
    assert targets(graph, "a.ts") == ["libs/l/index.ts"]


MODULES = """api/src/shop/cart.py api/src/shop/json.py api/src/shop/sub/__init__.py api/src/shop/sub/redis.py
api/src/shop/loose/part.py api/src/shop/fast.py api/src/shop/fast.pyi api/src/shop/native.pyi api/src/acme/one.py
kit/code/acme/two.py"""
SHOP = {
    "api/pyproject.toml": "",
    "kit/pyproject.toml": '[tool.setuptools.packages.find]\nwhere = ["code"]\n',
    "api/src/shop/__init__.py": "from .cart import total\n",
} | dict.fromkeys(MODULES.split(), "x = 1\n")
PKG = "api/src/shop/"
PYTHON = {
    "import shop.cart": [PKG + "cart.py"],
    "from shop import cart, total": [PKG + "__init__.py", PKG + "cart.py"],
    "from ..cart import *": [PKG + "cart.py"],
    "from . import redis as r": [PKG + "sub/redis.py"],
    "from ..loose import part": [PKG + "loose/part.py"],
    "from acme import one, two": ["api/src/acme/one.py", "kit/code/acme/two.py"],
    "from shop import fast, native": [PKG + "fast.py", PKG + "fast.pyi", PKG + "native.pyi"],
    "if TYPE_CHECKING:\n    from shop.cart import x": [PKG + "cart.py"],
    "import json, redis, yaml\nfrom __future__ import annotations\ntext = 'import shop.cart'": [],
}


def test_python_imports_lead_to_their_files(awkward):
    files = {f"{PKG}sub/case{number}.py": text for number, text in enumerate(PYTHON)}
    graph = built(awkward, SHOP | files | {"api/tests/test_a.py": "import helper, shop", "api/tests/helper.py": ""})
    assert {text: targets(graph, name) for name, text in files.items()} == PYTHON
    assert targets(graph, "api/tests/test_a.py") == [PKG + "__init__.py", "api/tests/helper.py"]


def test_go_packages_and_rust_modules(awkward):
    files = {
        "go.mod": "module example.com/shop\n",
        "main.go": 'package main\nimport (\n"fmt"\nc "example.com/shop/cart"\n)\n',
        "cart/a.go": "package cart\n",
        "cart/a_test.go": "package cart\n",
        "kit/Cargo.toml": '[package]\nname = "shop-kit"\n',
        "kit/src/lib.rs": "pub mod cart;\nmod util;\n",
        "kit/src/util/mod.rs": "pub fn help() {}\n",
        "kit/src/cart.rs": "mod line;\nuse crate::{util::help, Thing};\nmod tests { use super::*; }\n",
        "kit/src/cart/line.rs": "use super::total;\nuse std::fmt;\nfn f() { crate::util::help() }\n",
        "kit/tests/buy.rs": "use shop_kit::cart::total;\n",
    }
    graph = built(awkward, files)
    assert {name: targets(graph, name) for name in files if name.endswith((".go", ".rs"))} == {
        "main.go": ["cart"],
        "cart/a.go": [],
        "cart/a_test.go": ["cart"],
        "kit/src/lib.rs": ["kit/src/cart.rs", "kit/src/util/mod.rs"],
        "kit/src/util/mod.rs": [],
        "kit/src/cart.rs": ["kit/src/cart/line.rs", "kit/src/lib.rs", "kit/src/util/mod.rs"],
        "kit/src/cart/line.rs": ["kit/src/cart.rs", "kit/src/util/mod.rs"],
        "kit/tests/buy.rs": ["kit/src/cart.rs"],
    }
    summary = summaries_of(awkward.home, graph.tree, ["cart/a.go"])["cart/a.go"]
    assert (summary.importers, summary.tests) == (2, ("cart/a_test.go",))


@pytest.mark.parametrize(
    ("name", "text", "exports"),
    [
        (
            "a.ts",
            "export const a = 1, { b, c: [d] } = x; export default f; const e = 1; export { e as g }",
            "a b d default g",
        ),
        ("a.ts", "export interface A {} export enum B {} export namespace C.D {} export * as e from 'x'", "A B C e"),
        ("a.ts", "export const f: {\n  <A>(a: A): A\n  <B>(b: B): B\n} = g\nexport type T = 1\n", "T f"),
        ("a.d.ts", "declare function f(): void; interface A {}", "A default f"),
        (
            "a.js",
            "function a() {}\nmodule.exports = { a, b: 1, c() {} }; exports.d = exports.e = 2",
            "a b c d default e",
        ),
        ("a.js", "module.exports = function () {}", "open"),
        ("a.js", "exports.a = 1; Object.assign(exports, more)", "open"),
        (
            "a.py",
            "import os.path\nfrom x import y as z\na, (b, c) = d = 1\ne.f = g[h] = 2\ntype T[U] = int",
            "T a b c d os z",
        ),
        (
            "a.py",
            "try:\n    def a(): b = 1\nexcept E:\n    class C: d = 1\nfor e in x: pass\nwith x as f: pass",
            "C a e f",
        ),
        ("a.py", "def a():\n    global b\n    import c\nclass D:\n    def __getattr__(self, name): ...", "D a b"),
        ("a.py", "class A:\n    'text'\n    # one\n    # two\n    # three\n", "A"),
        ("a.py", "def __getattr__(name): ...", "open"),
        ("a.py", "for name in x:\n    globals()[name] = 1", "open"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_exported_names(name, text, exports, ending):
    outline = outline_of(f"/{name}", text.replace("\n", ending))
    assert ("open" if outline.is_open else " ".join(sorted(outline.exports)), outline.is_partial) == (exports, False)


@pytest.mark.parametrize(
    ("name", "text", "routes"),
    [
        (
            "a.ts",
            "app.get('/a/:id', f); api.get('/b', {}); map.get('k'); server.tool('find', f)",
            "GET /a/:id,tool find",
        ),
        ("route.ts", "export async function POST() {}", "POST"),
        (
            "a.py",
            "@app.route('/a', methods=['GET', 'PUT'])\n@mcp.tool()\nasync def find(): ...",
            "GET /a,PUT /a,tool find",
        ),
        ("a.py", "@mock.patch('os.path')\ndef f(): ...", ""),
    ],
)
def test_routes(name, text, routes):
    assert ",".join(each.key for each in outline_of(f"/{name}", text).marks if each.topic is Topic.ROUTE) == routes


@pytest.mark.parametrize(
    ("name", "before", "after", "is_changed"),
    [
        ("a.py", "def f(a): pass", "def f(a: int, b=1, *, c=2): return 2", False),
        ("a.py", "def f(a, b): pass", "def f(a, b=1): pass", False),
        ("a.py", "def f(a): pass", "def f(a, b): pass", True),
        ("a.py", "def f(a): pass", "def f(b): pass", True),
        ("a.py", "def f(a): pass", "def f(a, *, b): pass", True),
        ("a.py", "def f(a): pass", "async def f(a): pass", True),
        (
            "a.py",
            "class f:\n def g(self): pass\n def _h(self): pass",
            "class f:\n def g(self): pass\n def i(self, a): pass",
            False,
        ),
        ("a.py", "class f:\n def g(self): pass", "class f:\n def h(self): pass", True),
        ("a.py", "@dataclass\nclass f:\n a: int", "@dataclass\nclass f:\n a: int\n b: int", True),
        ("a.py", "@dataclass\nclass f:\n a: int", "@dataclass\nclass f:\n a: int\n b: int = 1", False),
        ("a.py", "class f(object):\n a: int", "class f:\n a: int\n b: int", False),
        ("a.ts", "export interface f { a: 1 }", "export interface f { a?: 1 }", False),
        ("a.js", "export function f(a) {}", "export const f = (b, c = 1) => 2", False),
        ("a.js", "exports.f = function (a) {}", "exports.f = function (a, b) {}", True),
        ("a.ts", "export interface f { a: 1 }", "export interface f {\n  // new\n  a: 1;\n  b?: 2;\n}", False),
        ("a.ts", "export interface f { a: 1 }", "export interface f { a: 1; b: 2 }", True),
        ("a.ts", "export type f = { a: 1 }", "export type f = { a: 2 }", True),
        ("a.ts", "export type f = 'a' | 'b'", 'export type f = "a" | "c" | "b"', False),
        ("a.ts", "export enum f { A, B }", "export enum f { A }", True),
        ("a.go", "package a\nfunc F(a int) { x() }", "package a\nfunc F(b int) { y() }", False),
        ("a.rs", "pub fn f(a: u8) {}", "pub fn f() {}", True),
    ],
)
def test_a_signature_changes_only_if_an_old_use_may_not_fit(name, before, after, is_changed):
    assert bool(reshaped(f"/{name}", before, after)) is is_changed


@pytest.mark.parametrize("name", ["a.py", "a.tsx", "a.js", "a.vue", "a.go", "a.rs"])
def test_no_text_breaks_a_reader(name):
    chance = random.Random(name)
    sources = [ROOT / "scripts/bench/resolutions.cjs", ROOT / "scripts/structural_samples.py"]
    text = "\n".join((*JAVASCRIPT, *PYTHON, *(each.read_text() for each in sources), "<script>use a::{b, c::*}; é"))
    for _ in range(200):
        starts = [chance.randrange(len(text)) for _ in range(6)]
        broken = chance.choice(("", "\n")).join(text[at : at + chance.randrange(120)] for at in starts)
        outline = outline_of(f"/{name}", broken)
        assert all(1 <= each.line <= broken.count("\n") + 1 for each in outline.imports), broken
        assert all(reshaped(f"/{name}", broken, broken[1:]).values())


def state(graph):
    return {path: (module.links, module.missing, summary_of(graph, path)) for path, module in graph.modules.items()}


def random_change(box, chance):
    stems = ["a", "b", "p/a", "p/index", "p/__init__", "p/q/b", "p/q/__init__", "tests/test_a", "src/p/a"]
    name = chance.choice(stems) + chance.choice([".py", ".ts", ".js", ".pyi"])
    lines = ["import a", "from p import a, q", "from . import b", "import p.q.b", "from .a import *"]
    if name.endswith("s"):
        lines = ["import './a'", "export * from './p'", "import { x } from '../a.js'", "import '@/b'", "import 'k/a'"]
    settings = [
        {"tsconfig.json": '{"extends": "./base.json"}'},
        {"base.json": json.dumps(options(paths={"@/*": [chance.choice(["./*", "./p/q/*"])]}))},
        {"package.json": '{"workspaces": ["p"]}', "p/package.json": json.dumps({"name": chance.choice("jk")})},
        {"AGENTS.md": chance.choice(["See p/a.py.", "See b.ts"])},
        {".gitignore": chance.choice(["", "b.*"])},
    ]
    existing = sorted(each for each in box.project.rglob("*.*") if each.is_file() and ".git" not in each.parts)
    roll = chance.random()
    if roll < 0.25 and existing:
        chance.choice(existing).unlink()
    else:
        box.write(chance.choice(settings) if roll > 0.8 else {name: "\n".join(chance.sample(lines, 3))})


@pytest.mark.parametrize("seed", range(4))
def test_any_worker_and_any_restart_agree_with_a_fresh_build(seed, awkward, monkeypatch):
    monkeypatch.setattr(live, "_WORTH_A_SNAPSHOT", 12)
    chance, tree = random.Random(seed), str(awkward.project)
    workers = [LiveGraph(tree, awkward.home / "shared") for _ in range(2)]
    for step in range(50):
        for _ in range(chance.randint(1, 3)):
            random_change(awkward, chance)
        if chance.random() < 0.2:
            workers.pop(0).close()
            workers.append(LiveGraph(tree, awkward.home / "shared"))
        expected = state(graph_once(tree, awkward.home / str(step)))
        assert state(chance.choice(workers).current()) == expected
        summaries = {path[len(tree) + 1 :]: summary for path, (*_, summary) in expected.items()}
        stored = summaries_of(awkward.home / "shared", tree, list(summaries))
        assert {name: stored.get(name) for name in summaries} == summaries
    for each in workers:
        each.close()


def test_a_restart_reads_only_what_has_changed(awkward, monkeypatch):
    awkward.commit({f"m{number}.py": f"import m{number + 1}\n" for number in range(300)})
    settle(awkward.project)
    expected = state(built(awkward, {}))
    read = []
    monkeypatch.setattr(live, "outline_of", lambda path, text: read.append(path) or outline_of(path, text))
    graph = built(awkward, {"m7.py": "import m8\n"})
    assert (state(graph), read, graph.linked) == (expected, [f"{graph.tree}/m7.py"], 1)


@pytest.mark.parametrize("damage", ["file", "rows"])
def test_a_damaged_cache_is_replaced(damage, awkward):
    expected = state(built(awkward, {"a.py": "import b", "b.py": "x = 1"}))
    file = cache_file(awkward.home, str(awkward.project))
    if damage == "file":
        file.write_bytes(b"not a database" * 999)
    else:
        sqlite3.connect(file).executescript("UPDATE outlines SET entry = x'93'; UPDATE summaries SET summary = x'93'")
    assert summaries_of(awkward.home, str(awkward.project), ["b.py"]) is None
    assert state(built(awkward, {})) == expected
    assert summaries_of(awkward.home, str(awkward.project), ["b.py"])["b.py"].importers == 1


def test_a_long_build_pauses_and_a_vast_tree_is_refused(awkward, monkeypatch):
    awkward.write({"a.py": "import b", "b.py": "x = 1"})
    graph = LiveGraph(str(awkward.project), awkward.home, watches=False)
    with pytest.raises(StillBuilding, match="1 of 2 files"):
        graph.current(patience_s=-1)
    assert summaries_of(awkward.home, str(awkward.project), []) is None
    assert targets(graph.current(), "a.py") == ["b.py"]
    monkeypatch.setattr(live, "MOST_FILES", 1)
    with pytest.raises(TooLarge):
        graph.current()


def test_cycles_agree_with_a_plain_search(awkward):
    chance = random.Random(1)
    files = {f"m{n}.py": "".join(f"import m{chance.randrange(60)}\n" for _ in range(n % 4)) for n in range(60)}
    graph, reach = built(awkward, files), {}
    for path in graph.modules:
        reach[path] = loaded_by(graph, path)
        for each in reach[path]:
            reach[path] += [target for target in loaded_by(graph, each) if target not in reach[path]]
    groups = {tuple(sorted(each for each in reach[path] if path in reach[each])) for path in reach} - {()}
    assert groups
    assert set(map(tuple, tangles(graph))) == groups
    for path in graph.modules:
        chain = way_back(graph, path, loaded_by(graph, path))
        assert bool(chain) == (path in reach[path])
        assert all(b in loaded_by(graph, a) for a, b in zip([path, *chain], [*chain, path], strict=True) if chain)
