"""Few of these import the standard library, since each test starts with an empty build cache."""

import pytest

from interlinked_harness.checks.duplicates import duplicates_among
from interlinked_harness.checks.findings import Checked, Finding
from interlinked_harness.checks.reading import not_compiling
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit, introduced

PRICE = "package price\n\nfunc Of() int { return 1 }\n"
MODULE = "module shop\n\ngo 1.21\n"


@pytest.fixture
def module(using):
    cart = 'package cart\n\nimport "shop/price"\n\nvar Total int = price.Of()\n'
    return using("go", files={"go.mod": MODULE, "price/price.go": PRICE, "cart/cart.go": cart})


def test_a_new_error_in_another_package_and_no_older_one(module):
    module.write({"old/old.go": 'package old\n\nvar Old int = "old"\n'})
    assert introduced(edit(module, "go_build", {"price/price.go": f"{PRICE}\n"})) == []
    outcome = edit(module, "go_build", {"price/price.go": PRICE.replace("int", "uint")})
    assert introduced(outcome) == [("cart.go", 5, "")]
    assert [each.halts for each in (*outcome.introduced, *outcome.older)] == [False, False]


def test_an_error_halts_if_it_hides_others(module):
    module.write({"old/old.go": 'package old\n\nvar Old int = "old"\n'})
    name = "x --fix; $(y).go"
    outcome = edit(module, "go_build", {f"price/{name}": "package price\n\nvar A = gone\n"})
    assert (introduced(outcome), outcome.introduced[0].halts, outcome.may_predate) == ([(name, 3, "")], True, False)
    outcome = edit(module, "go_build", {"old/new.go": "package old\n\nfunc (\n"})
    assert {each.halts for each in outcome.introduced} == {True}


def test_deletions_and_imports(module):
    assert introduced(edit(module, "go_build", {"price/price.go": None})) == [("cart.go", 3, "")]
    outcome = edit(module, "go_build", {"new/new.go": 'package new\n\nimport _ "example.com/absent"\n'})
    assert introduced(outcome) == [("new.go", 3, "")]


def test_tests_are_compiled_and_embedded_files_are_found(module, monkeypatch):
    # This builds `testing` and all that it imports, which takes a third less time unoptimised.
    monkeypatch.setenv("GOFLAGS", "'-gcflags=std=-N -l -dwarf=false'")
    monkeypatch.setenv("GOGC", "400")
    page = 'package price\n\nimport "embed"\n\n//go:embed all:dist "a b.txt"\nvar Page embed.FS\n'
    module.write({"price/page.go": page, "price/dist/js/main.js": "", "price/a b.txt": ""})
    outcome = edit(module, "go_build", {"price/price_test.go": "package price\n\nvar want string = Of()\n"})
    assert (introduced(outcome), outcome.older) == ([("price_test.go", 3, "")], ())
    module.write(
        {
            "price/price_test.go": "package price\n\nvar want = helper\n",
            "price/a.go": "package price\n\nvar helper = 1\n",
        }
    )
    assert introduced(edit(module, "go_build", {"price/a.go": None})) == [("price_test.go", 3, "")]


@pytest.mark.parametrize(
    "manifest", ["module\n", "module shop\n\ngo 1.99\n", f"{MODULE}\nrequire example.com/absent v1.0.0\n"]
)
def test_a_module_that_cannot_be_built_is_not_checked(manifest, module):
    module.write({"go.mod": manifest, "new/new.go": 'package new\n\nimport _ "example.com/absent"\n'})
    outcome = edit(module, "go_build", {"price/price.go": f"{PRICE}\n"})
    assert isinstance(outcome, NotChecked), outcome


def test_golangci_reports_new_lints_and_never_writes(module, using):
    config = "version: '2'\nissues: {fix: true, new-from-rev: HEAD}\n"
    config += "formatters: {enable: [gofmt]}\noutput: {formats: {html: {path: report.html}}}\n"
    older = f"{PRICE}\nfunc older() {{}}\n"
    using("golangci-lint", files={".golangci.yml": config, "report.html": "", "price/price.go": older})
    name = "x --fix; $(y).go"
    outcome = edit(module, "golangci_lint", {f"price/{name}": "package price\n\nfunc  newer() {}\n"})
    assert sorted(introduced(outcome)) == [(name, 3, "gofmt"), (name, 3, "unused")]
    assert introduced(edit(module, "golangci_lint", {f"price/{name}": None})) == []
    outcome = edit(module, "golangci_lint", {"price/price.go": f"{older}\nvar A = gone\n"})
    assert [(each.code, each.halts) for each in outcome.introduced] == [("compile", True)]
    module.write({"price/a_first.go": "package price\n", "price/price.go": older})
    outcome = edit(module, "golangci_lint", {"price/price.go": f"{older}\nvar A = gone\n"})
    assert introduced(outcome) == [("price.go", 7, "compile")]
    assert edit(module, "golangci_lint", {"cart/cart.go": None}) == Checked()
    module.write({".golangci.yml": "]] {{ = :\n"})
    assert isinstance(edit(module, "golangci_lint", {"price/price.go": PRICE}), NotChecked)


def test_a_linters_word_that_the_code_does_not_compile_gives_way_to_the_compilers():
    error = Finding("a.go", 3, "", "undefined: price")
    linter = ("golangci_lint", not_compiling(error))
    assert duplicates_among([linter, ("go_build", error)]) == {linter[1]}
    assert duplicates_among([linter]) == set()
