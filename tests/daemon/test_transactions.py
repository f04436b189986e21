import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers import GOOD, NODE_MODULES, TOKEN, TYPE_ERROR, require


def ask(box, *arguments, **manifest):
    run = box.run(*arguments, "--json", stdin="\ufeff" + json.dumps({"version": 1, **manifest}))
    return run.returncode, json.loads(run.stdout)


def verdict(box, files, *options):
    changes = [{"path": path, "content": content} for path, content in files.items()]
    code, result = ask(box, "verify-changeset", "--stdin", *options, changes=changes)
    assert (code, result["preview"]) == (0 if result["ok"] else 1, True), result
    return {(each["path"], each["tool"], each["code"], each["severity"]) for each in result["failures"]}


@pytest.fixture(params=["warm", "no daemon"])
def start(request, box):
    def start():
        if request.param == "warm":
            box.run("enable", "--clients", "claude").check_returncode()

    yield start
    if request.param == "warm":
        pool = box.status()["pools"]["quality"]
        assert (pool["done"] > 0, pool["not_checked"]) == (True, 0)


def test_python_is_judged_as_one_tree_by_what_is_introduced(box, start):
    box.add_python_project()
    user = "from shop.cart import total\n\ndue = total([1])\n" + TYPE_ERROR
    box.write({"shop/pay.py": user})
    start()
    renamed = {"shop/cart.py": GOOD.replace("total", "added")}
    assert verdict(box, renamed) == {("shop/pay.py", "python_typecheck", "attr-defined", "error")}
    assert verdict(box, {"shop/sub/new.py": "import os\n" + TYPE_ERROR}) == {
        ("shop/sub/new.py", "ruff", "F401", "error"),
        ("shop/sub/new.py", "python_typecheck", "assignment", "error"),
    }
    both = renamed | {"shop/pay.py": user.replace("total", "added")}
    box.write(
        {"../batch.json": json.dumps({"version": 1, "writes": [{"path": p, "content": c} for p, c in both.items()]})}
    )
    code, result = ask(box, "write", "--batch", "../batch.json")
    assert (code, result["wrote"], result["failures"]) == (0, list(both), [])
    assert (box.project / "shop/cart.py").read_text() == both["shop/cart.py"]


def test_typescript_and_biome(box, start):
    require(NODE_MODULES.exists(), "the tools that `make test` installs")
    lib = "export const one = 1;\n"
    box.commit(
        {
            "tsconfig.json": '{"compilerOptions": {"strict": true, "types": [], "lib": ["es5"]}, "include": ["src"]}',
            "biome.json": '{"formatter": {"enabled": false}}',
            "src/lib.ts": lib,
            "src/use.ts": 'import { one } from "./lib";\n\nexport const old: string = one;\n',
        }
    )
    (box.project / "node_modules").symlink_to(NODE_MODULES)
    start()
    assert verdict(box, {"src/lib.ts": "export const two = 2;\n"}) == {("src/use.ts", "tsc", "TS2305", "error")}
    assert verdict(box, {"src/lib.ts": 'export { one } from "./a/b";\n', "src/a/b.ts": lib}) == set()
    assert verdict(box, {"src/new.ts": 'export const n: number = "";\n'}) == {("src/new.ts", "tsc", "TS2322", "error")}
    assert verdict(box, {"src/lib.ts": lib + "const unused = 1;\nexport const same = one === one;\n"}) == {
        ("src/lib.ts", "biome", "lint/correctness/noUnusedVariables", "warning"),
        ("src/lib.ts", "biome", "lint/suspicious/noSelfCompare", "error"),
    }
    mixed = {"src/lib.ts": lib + "\n", "tsconfig.json": "{}"}
    assert verdict(box, mixed) == {("tsconfig.json", "tsc", "config-in-batch", "error")}
    assert box.git("status", "--porcelain") == "?? node_modules\n"


def test_the_guard_the_inline_checks_and_a_missing_analyzer_refuse(box):
    assert {each[1] for each in verdict(box, {"a.py": f'KEY = "{TOKEN}"\n', ".git/config": ""})} == {"guard"}
    assert {each[1] for each in verdict(box, {"a.js": "export const isBad = (n) => n === NaN;\n"})} == {"pre_block"}
    remarkable = {"a.py": "def add(item, to=[]):\n    to.append(item)\n"}
    assert {each[1::2] for each in verdict(box, remarkable, "--warnings")} == {("pre_warn", "warning")}
    box.write({"biome.json": "{}"})
    run = box.run("write", "a.js", "--stdin", stdin="export const a = 1;\n")
    assert (run.returncode, "NOT CHECKED: biome_lint" in run.stdout) == (1, True)
    assert not (box.project / "a.js").exists()


def test_a_person_can_let_a_refused_write_through_once(box):
    box.configure(protected_files=[{"glob": "kept.txt"}])
    write = ("write", "kept.txt", "--stdin")
    code = box.run(*write, stdin="a").stdout.partition("interlinked allow ")[2][:8]
    box.run("allow", code).check_returncode()
    assert [box.run(*write, stdin=text).returncode for text in "ab"] == [0, 1]


def test_bad_input_has_its_code_and_writes_nothing(box):
    box.write({"a.txt": "aaa b"})
    (box.project / "link").symlink_to(box.home)
    first = {"old_string": "b", "new_string": "c"}
    for path, edit, wanted, numbers in [
        ("a.txt", first, "OLD_STRING_NOT_FOUND", (1, 0)),
        ("a.txt", first | {"old_string": "aa"}, "AMBIGUOUS_OLD_STRING", (1, 2)),
        ("gone.txt", first, "READ_FAILED", (None, None)),
        ("a.txt", {"old_string": "a"}, "INVALID_MANIFEST", (None, None)),
        ("a.txt", {"old_string": "c", "new_string": TOKEN}, "GATE_REJECTED", (None, None)),
    ]:
        code, result = ask(box, "multi-edit", path, "--stdin", edits=[first, edit])
        detail = result.get("error_detail", {})
        assert (code, result["error_code"], detail.get("edit_index"), detail.get("match_count")) == (
            1,
            wanted,
            *numbers,
        )
    assert ask(box, "verify-changeset", "--stdin", version=2, changes=[])[0] == 2
    for arguments in (["link/out.txt", "--stdin"], ["a.txt"], ["link", "--stdin"]):
        code, result = ask(box, "write", *arguments)
        assert (code, result.keys()) == (2, {"ok", "error"})
    assert ((box.project / "a.txt").read_text(), (box.home / "out.txt").exists()) == ("aaa b", False)
    assert ask(box, "write", "link/out.txt", "--stdin", "--unsafe-outside-repo")[0] == 0


def test_utf_16_is_not_edited_and_an_unknown_option_is_answered_in_json(box):
    (box.project / "a.txt").write_text("a b", encoding="utf-16")
    code, result = ask(box, "multi-edit", "a.txt", "--stdin", edits=[{"old_string": "b", "new_string": "cd"}])
    assert (code, result["error_code"], (box.project / "a.txt").read_text("utf-16")) == (1, "READ_FAILED", "a b")
    assert ask(box, "multi-edit", "--unknown")[1]["error_code"] == "INVALID_MANIFEST"
    code, result = ask(box, "write", "--unknown")
    assert (code, "--unknown" in result["error"]) == (2, True)


def test_racing_writers_lose_no_update(box):
    box.write({"a.txt": "end", "b.txt": "end"})

    def add(name):
        edits = [{"old_string": "end", "new_string": f"{name} end"}]
        batches = [{"path": path, "edits": edits} for path in ("a.txt", "b.txt")]
        while (result := ask(box, "multi-edit", "--stdin", batches=batches))[0]:
            assert result[1]["error_code"] == "WRITE_FAILED"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, "wxyz"))
    first, second = ((box.project / name).read_text() for name in ("a.txt", "b.txt"))
    assert (sorted(first.split()), second) == (["end", *"wxyz"], first)
