import os

import pytest

from interlinked_harness.checks.built_in.structural_hints import HINTS
from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.checks.findings import Background
from interlinked_harness.core.config.schema import LayerRule
from interlinked_harness.core.jobs import NotChecked
from scripts.structural_samples import FAULTS, PY, TS
from tests.checking import edit, introduced

BASE = FAULTS[0].project | FAULTS[1].project


def after(box, changes, check="structural_hints", **options):
    return edit(box, check, changes, background=options.pop("background", Background()), **options)


def said(outcome, check):
    introduced(outcome)
    own = "" if check in BUILT_IN else check
    return [" ".join((each.message, *each.details)) for each in outcome.introduced if each.check == own]


def job_of(check):
    return "export_surface" if check == "completion_tracking" else check if check in BUILT_IN else "structural_hints"


@pytest.fixture
def project(awkward):
    awkward.write(BASE)
    return awkward


def test_every_hint_has_a_fault_in_each_language():
    assert HINTS.keys() - {each.check for each in FAULTS} == {"co_dependency_staleness"}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda each: f"{each.check}-{each.name[-2:]}")
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_a_fault_is_found_and_only_when_it_is_introduced(fault, saved, awkward):
    awkward.write({name: saved(text) for name, text in fault.project.items()})
    job = job_of(fault.check)
    assert len(said(after(awkward, {fault.name: saved(fault.text)}, job), fault.check)) == 1
    assert said(after(awkward, {fault.name: saved(f"\n\n{fault.text}")}, job), fault.check) == []
    if job != fault.check:
        awkward.write({fault.name: fault.project[fault.name]})
        assert said(after(awkward, {fault.name: fault.text}, job, switches={fault.check: False}), fault.check) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("shop/cart.py", f"import yaml, PIL.Image, tomllib\n{PY}print(yaml, PIL.Image, tomllib)\n"),
        ("shop/cart.py", f"try:\n    import ujson\nexcept (\n    OSError,\n    ImportError):\n    pass\n{PY}"),
        ("shop/cart.py", f"try:\n    import ujson\nexcept Exception as error:\n    pass\n{PY}"),
        (
            "shop/cart.py",
            f"import os  # noqa: F401\nfrom os import sep as sep\nfrom os import path\n__all__ = ['path']\n{PY}",
        ),
        (
            "shop/cart.py",
            f"from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from .pay import charge\n{PY}x: 'charge'\n",
        ),
        ("shop/cart.py", f"{PY}def _later():\n    from .pay import charge\n    return charge\n"),
        ("shop/cart.py", f"{PY}@app.command\ndef hello(): pass\ndef helper(): pass\nhelper()\n"),
        ("shop/__init__.py", "from .cart import total\n"),
        (
            "shop/cart.ts",
            f"import type {{ charge }} from './pay'\nimport 'node:fs'; import 'fs'\n{TS}let a: typeof charge\n",
        ),
        ("shop/cart.ts", f"{TS}const later = () => import('./pay')\nexport interface Options {{}}\n"),
        ("shop/cart.ts", TS.replace("prices)", "prices, tax = 0)")),
        ("shop/view.tsx", "import React from './cart'\nexport default () => <p/>\n"),
    ],
)
def test_ordinary_edits_draw_no_hint(name, text, project):
    assert introduced(after(project, {name: text})) == []


def test_a_package_is_real_if_it_is_installed_or_used_elsewhere(project):
    project.write({".venv/bin/python": "", ".venv/lib/python3.12/site-packages/odd_name.py": ""})
    project.write({"node_modules/hoisted/index.js": "", "shop/a.py": "import inhouse"})
    outcome = after(project, {"shop/b.py": "import odd_name, inhouse, unreal", "shop/b.ts": "import 'hoisted'"})
    assert [each.split("`")[1] for each in said(outcome, "hallucinated_imports")] == ["unreal"]


def test_variables_that_the_template_has_or_the_system_sets(project):
    project.write({".env.sample": "\ufeffexport TAX=1\r\n# FEE=\r\n"})
    text = "f(process.env.TAX, process.env.FEE, process.env.PORT, import.meta.env['VAT'])\n// process.env.OLD\n"
    outcome = after(project, {"shop/cart.ts": TS + text + "process.env.SET = '1'\n"})
    assert said(outcome, "undefined_env_vars") == ["`VAT` is not in .env.sample. Add it there."]


def test_dead_code_can_be_ordered_deleted(project):
    outcome = after(project, {"shop/cart.py": f"import os\n{PY}"}, deletes_dead_code=True)
    assert said(outcome, "dead_imports") == ["`os` is imported and never used. Delete it."]


def test_another_agent_has_read_an_importer(project):
    for read, hints in (("shop/pay.py", 1), ("shop/pay.ts", 0)):
        background = Background(read_by_others=(str(project.project / read),))
        outcome = after(project, {"shop/cart.py": PY + f"# {read}\n"}, background=background)
        assert len(said(outcome, "co_dependency_staleness")) == hints


@pytest.mark.parametrize(
    ("importers", "text", "grade"),
    [
        (1, "def total(a, b): ...", "Medium"),
        (4, "def total(a, b): ...", "High"),
        (5, "x = 1", "Critical"),
        (2, "x = 1", "Medium"),
    ],
)
def test_impact_is_graded(importers, text, grade, project):
    project.write({f"shop/u{number}.py": BASE["shop/pay.py"] for number in range(1, importers)})
    project.write(
        {"shop/tax.py": "x = 1", "shop/cart.py": f"import shop.tax\n{PY}", "tests/test_pay.py": "import shop.pay"}
    )
    (told,) = said(after(project, {"shop/cart.py": f"import shop.tax\n{text}\n"}), "impact_analysis")
    assert told.startswith(f"{grade} impact: `total` changed")
    assert told.endswith("tests to run: tests/test_pay.py")


def test_a_changed_method_concerns_only_those_who_name_it(project):
    user, source = (
        "from shop.cart import Cart\nCart().{}()\n",
        "class Cart:\n def add(self): ...\n def drop(self): ...\n",
    )
    project.write({"shop/cart.py": PY + source, "shop/a.py": user.format("add"), "shop/b.py": user.format("drop")})
    (told,) = said(after(project, {"shop/cart.py": PY + source.replace("add", "put")}), "impact_analysis")
    assert told.endswith("may need updating: shop/a.py")


def test_impact_in_go(awkward):
    source = "package cart\nfunc Total(a int) {}\n"
    awkward.write(
        {
            "go.mod": "module shop",
            "cart/a.go": source,
            "cart/a_test.go": "package cart",
            "m.go": 'import "shop/cart"\nvar x = cart.Total(1)',
        }
    )
    outcome = after(awkward, {"cart/a.go": source.replace("a int", "")})
    assert said(outcome, "impact_analysis")[0].endswith("tests to run: cart/a_test.go")


USERS = {
    "shop/__init__.py": "from .cart import *\n",
    "shop/through.py": "import os\nfrom shop import (\n    total,\n)\n",
    "shop/whole.py": "from shop import cart as c\n# c.total\nc.total([])\n",
    "shop/star.py": "from .cart import *\n\ntotal([])\n",
    "shop/own.py": "from .cart import *\ndef f():\n    from sums import total\n    total([])\n",
    "shop/fine.py": "try:\n    from shop.cart import total\nexcept ImportError: pass\n",
    "shop/quoted.py": "import shop.cart\n'shop.cart.total'",
    "shop/shadow.py": "from shop import cart\ndef f(cart):\n    return cart.total\n",
    "shop/index.ts": "export * from './cart'\n",
    "shop/named.ts": "export { total as sum } from './cart'\n",
    "shop/through.ts": "\nimport { total } from '.'\n",
    "shop/whole.js": "const cart = require('./cart')\n\ncart.total()\n",
    "shop/fine.ts": "import * as cart from './cart' // cart.total\n",
}


def test_a_removed_export_names_each_use(project):
    project.write(USERS)
    outcome = after(project, {"shop/cart.py": "x = 1\n", "shop/cart.ts": "export {}\n"}, "export_surface")
    assert sorted((name, line) for name, line, _ in introduced(outcome)) == [
        *[("named.ts", 1), ("pay.py", 1), ("pay.ts", 1), ("star.py", 3)],
        *[("through.py", 3), ("through.ts", 2), ("whole.js", 3), ("whole.py", 3)],
    ]


@pytest.mark.parametrize(
    ("changes", "broken"),
    [
        ({"shop/cart.py": None}, "pay.py"),
        ({"shop/cart.ts": None}, "pay.ts"),
        ({"shop/cart.ts": None, "shop/cart/index.ts": TS}, ""),
        ({"shop/cart.py": None, "shop/cart/__init__.py": "x = 1"}, "pay.py"),
        ({"shop/__init__.py": None}, ""),
        ({"shop/cart.py": "from shop.sums import total\n", "shop/sums.py": PY}, ""),
        ({"shop/cart.ts": "export * from './sums'\n", "shop/sums.ts": TS}, ""),
        ({"shop/cart.py": "def __getattr__(name): ...\n"}, ""),
        ({"shop/cart.py": "x = 1\n", "shop/pay.py": "from shop.cart import x\n"}, ""),
    ],
)
def test_files_that_go_and_exports_that_move(changes, broken, project):
    assert [name for name, *_ in introduced(after(project, changes, "export_surface"))] == broken.split()


def test_a_name_that_leaves_all(project):
    project.write({"shop/__init__.py": "from .cart import *", "shop/pay.py": "from shop import total"})
    project.write({"shop/cart.py": f"__all__ = ['total']\n{PY}"})
    assert introduced(after(project, {"shop/cart.py": f"__all__ = []\n{PY}"}, "export_surface")) == [("pay.py", 1, "")]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("shop/cart.py", "def first(a,\n          b):\n    return [a, {b: '1'}]\n"),
        ("shop/cart.ts", "export function first(a, b) {\n  return [a, `${b}`]\n}\n"),
    ],
)
def test_a_half_written_file_removes_nothing(name, first, project):
    whole = first + BASE[name]
    for length in [
        0,
        *range(first.index("(") + 1, first.index("return")),
        *range(first.index("[") + 1, first.index("]")),
    ]:
        project.write({name: whole})
        outcome = after(project, {name: whole[:length]}, "export_surface")
        assert isinstance(outcome, NotChecked), whole[:length]
        assert "does not parse" in outcome.cause


def test_a_syntax_error_that_hides_no_export_is_no_matter(project):
    assert introduced(after(project, {"shop/cart.py": f"def (\n{PY}"}, "export_surface")) == []


def test_what_git_ignores_can_still_be_imported_and_checked(project):
    project.write({".gitignore": "_version.py\nmade/\n*.so\n", "shop/_version.py": "", "shop/made/a.ts": "export {}"})
    project.write({"shop/fast.cpython-312-x86_64-linux-gnu.so": ""})
    changes = {
        "shop/a.py": "from . import _version, fast\n",
        "shop/a.ts": "import './made/a'",
        "shop/made/b.ts": "import './c'",
    }
    assert introduced(after(project, changes, "import_resolution")) == [("b.ts", 1, "")]


def test_layers(project):
    rules = (LayerRule("shop/cart.*", "shop/pay.*", "The cart knows nothing of money."),)
    changes = {"shop/cart.py": f"{PY}import shop.pay\n", "shop/other.py": "import shop.pay\n"}
    assert said(after(project, changes, "layer_violations", layer_rules=rules), "layer_violations") == [
        "shop/cart.* may not import shop/pay.py. The cart knows nothing of money."
    ]


def test_only_what_the_type_checker_passes_over_is_followed_up(project):
    project.write({"mypy.ini": "", "shop/typed.py": BASE["shop/pay.py"].replace("charge()", "charge() -> int")})
    outcome = after(project, {"shop/cart.py": "def total(a, b): ...\n"}, "export_surface")
    assert [each.details for each in outcome.introduced] == [("shop/pay.py",)]


def test_a_name_that_is_not_text_is_left_out_of_the_graph(project):
    os.close(os.open(bytes(project.project) + b"/shop/\xff.py", os.O_CREAT))
    assert introduced(after(project, {"shop/cart.py": PY + "\n"})) == []


CJS = "exports.total = 1\nexports.other = 2\n"


@pytest.mark.parametrize(
    ("name", "text", "is_broken"),
    [
        ("u.js", "const sum = require('./old').total", True),
        ("u.js", "import * as old from './old'\nconst { other, total: sum } = old", True),
        ("u.js", "import old from './old'\nold.total()", True),
        ("u.js", "import('./old').then(({ total }) => total)", True),
        ("u.js", "async function f() { return (await import('./old')).total }", True),
        ("u.js", "const old = require('./old')\nconst f = old => old.total\nfunction g(old) { old.total }", False),
        ("u.js", "const old = require('./old')\nif ('total' in old) old.total()", False),
        ("u.tsx", "const Page = React.lazy(() => import('./page'))", True),
        ("u.ts", "import page from './page?raw'", False),
        ("u.py", "from shop import cart\ndef f(cart): return cart.total\ndef g(): return cart.total", True),
        ("u.py", "from shop import cart\ndef f():\n    cart = make()\n    return cart.total", False),
        ("u.py", "from shop import cart\nif hasattr(cart, 'total'):\n    cart.total()", False),
        ("u.py", "try:\n    from shop.cart import total\nexcept Exception as e:\n    raise SystemExit(e)", True),
        ("u.py", "try:\n    import fast\nexcept ImportError:\n    from shop.cart import total", True),
    ],
)
def test_ways_of_using_an_export(name, text, is_broken, project):
    project.write({name: text, "old.js": CJS, "page.tsx": "export default 1"})
    changes = {"old.js": "exports.other = 2\n", "page.tsx": "export const page = 1", "shop/cart.py": "x = 1\n"}
    assert (name in [each for each, *_ in introduced(after(project, changes, "export_surface"))]) is is_broken


@pytest.mark.parametrize(
    ("gone", "text"),
    [
        ("kit/__init__.py kit/a.py", "from kit.a import x"),
        ("kit/__init__.py kit/a.py", "import kit"),
        ("kit/__init__.py", "import kit\nkit.x"),
        ("shop/sub/__init__.py", "from shop import sub"),
        ("a.vue", "import A from './a.vue'"),
        ("a.json", "const a = require('./a.json')"),
    ],
)
def test_a_package_or_an_asset_that_goes(gone, text, project):
    user = "u.js" if "./" in text else "u.py"
    project.write({user: text, "kit/a.py": "x = 1", ".gitignore": "__pycache__"} | dict.fromkeys(gone.split(), "x = 1"))
    project.write({f"{folder}/__pycache__/a.pyc": "" for folder in ("kit", "shop/sub")})
    assert {name for name, *_ in introduced(after(project, dict.fromkeys(gone.split()), "export_surface"))} == {user}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("shop/u.ts", "import W from './cart?worker'; import m from './m.mdx'; import './i.svg#top'"),
        ("shop/u.ts", "import('./opt').catch(() => 0); if (fs.existsSync(a)) require('./local'); require('./dist')"),
        ("shop/u.ts", "// @ts-expect-error\nimport './gone'\nimport { added } from './cart'"),
        ("shop/u.py", "from ._version import v\nfrom . import api_pb2\nfrom .gone import x  # type: ignore\n"),
    ],
)
def test_absence_that_is_expected(name, text, project):
    project.write({".gitignore": "_version.py\n*_pb2.py\ndist/\n", "shop/m.mdx": "# Text", "shop/i.svg": "<svg/>"})
    project.write({"shop/more.ts": "export {}\ndeclare module './cart' { export const added: 1 }"})
    assert introduced(after(project, {name: text}, "import_resolution")) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [("u.py", "from shop import cart\ncart.totl()"), ("u.js", "const { totl } = require('./shop/cart')")],
)
def test_a_mistyped_member_is_a_guess(name, text, project):
    (finding,) = after(project, {name: text}, "import_resolution").introduced
    assert (finding.message.endswith("does not export `totl`"), finding.score is None) == (True, False)


@pytest.mark.parametrize("gap", ["def f[T = int](x: T): ...\n", "def f():\n    return (a.\nb)\n"])
def test_python_that_the_grammar_misreads_is_still_checked(gap, project):
    project.write({"shop/cart.py": gap + PY})
    outcome = after(project, {"shop/cart.py": gap + PY.replace("total", "add")}, "export_surface")
    assert introduced(outcome) == [("pay.py", 1, "")]


@pytest.mark.parametrize(("call", "follow_ups"), [("total([1])", 0), ("total(prices=[1])", 1)])
def test_a_renamed_parameter_concerns_only_those_who_name_it(call, follow_ups, project):
    project.write({"shop/pay.py": f"from shop.cart import total\n{call}\n"})
    assert (
        len(introduced(after(project, {"shop/cart.py": PY.replace("prices", "items")}, "export_surface"))) == follow_ups
    )
