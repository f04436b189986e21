import re

import pytest

from interlinked_harness.core import lazy_regex as module
from interlinked_harness.core.lazy_regex import compile_all, lazy_regex


@pytest.fixture(autouse=True)
def _none_declared(monkeypatch):
    monkeypatch.setattr(module, "_declared", [])


@pytest.mark.parametrize("source", ["a(b+)", lambda: "a(b+)"])
def test_it_behaves_as_the_compiled_pattern_does(source):
    regex = lazy_regex(source, re.I)
    assert [regex.search(text)[1] for text in ("xABB", "ab")] == ["BB", "b"]
    assert (regex.pattern, regex.groups) == ("a(b+)", 1)


def test_nothing_is_compiled_until_it_is_asked_for():
    lazy_regex("(")
    with pytest.raises(re.error):
        compile_all()
