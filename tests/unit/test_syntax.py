"""Syntax errors and undefined names, with no tool installed."""

import pytest

from interlinked_harness.checks.syntax import shell
from interlinked_harness.checks.syntax.languages import LANGUAGES, language_of
from interlinked_harness.checks.syntax.source import as_text
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit

VALID = {
    "a.ts": "export const a = <number>b;\n",
    "a.js": "export const a = <p style={{ b: 1 }}>:)</p>;\n",
    "a.go": "package a\n\nfunc a() {}\n",
    "a.rs": "fn a() {}\n",
    "A.java": "class A {\n  void a() {}\n}\n",
    "a.kt": "fun a() {\n  println(1)\n}\n",
    "a.scala": "object A {\n  val a = 1\n}\n",
    "a.cs": "class A {\n  void B() {}\n}\n",
    "a.swift": "func a() {}\n",
    "a.c": "int a(void) { return 1; }\n",
    "a.cpp": "namespace a {}\n",
    "a.h": "int a(void);\n",
    "a.cu": "__global__ void a() {}\n",
    "Gemfile": 'gem "rake"\n',
    "a.php": "<?php\nfunction a() {}\n",
    "a.lua": "local a = {}\n",
    "a.ex": "defmodule A do\nend\n",
    "a.tf": 'variable "a" {\n  default = 1\n}\n',
    "a.sh": "case $1 in\n  @(a|b)) cat <<EOF ;;\n{{- a }} $a/$b\nEOF\nesac\n",
    "a.json": '{\n  // why\n  "a": [1,],\n}\n',
    "a.yml": 'a: !Ref b\nc: "{{ d }}"\ne: |\n  {% if f %}\n---\ng: ${{ h }}\ni: <%= j %>\n',
    "a.toml": "a = {\n  b = 1,\n}\n",
    "a.xml": '<?xml version="1.0" encoding="Shift_JIS"?>\n<a>&included;</a>\n',
}
CONFLICT = f"{'<' * 7} HEAD\na\n{'=' * 7}\nb\n{'>' * 7} topic\n"
JUNK = "junk = ((( ]\n"


def told(outcome):
    return [(each.line, "proven" if each.score is None else "guess") for each in outcome.introduced]


def windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def test_every_language_with_a_parser_has_a_sample():
    assert {language_of(name) for name in (*VALID, "tox.ini")} == {each for each in LANGUAGES if each.faults_in}


@pytest.mark.parametrize(("named", "saved"), [(str, str), (str.upper, windows)], ids=["plain", "windows"])
def test_valid_files_pass_and_junk_is_proven(awkward, named, saved):
    assert not edit(awkward, "syntax", {named(name): saved(text) for name, text in VALID.items()}).introduced
    outcome = edit(awkward, "syntax", {named(name): saved(text + JUNK) for name, text in VALID.items()})
    proven = {each.path.rpartition("/")[2]: each.line for each in outcome.introduced if each.score is None}
    assert proven == {named(name): text.count("\n") + 1 for name, text in VALID.items()}


def test_utf_16_is_read():
    assert as_text("<a>\r\n</a>".encode("utf-16")) == "<a>\n</a>"


def test_what_is_not_meant_to_parse_is_not_accused(awkward):
    files = {
        "chart/a.yaml": "{{- if .Values.on }}\na: 1\n{{- end }}\n",
        "chart/b.yaml": 'a: "{{ include "b" . }}"\n',
        "salt.yml": "{% for a in b %}\n- {{ a }}\n{% endfor %}\n",
        "database.yml": "a: 1\n<% if b %>\nc: 2\n<% end %>\n",
        "policy.json": '{"a": ${jsonencode(b)}}\n',
        "application.yml": "a: 1\nversion: @project.version@\n",
        "php.ini": "; why\nshort_open_tag = Off\nskip-networking\n!include b.ini\n[PHP]\na[] = 1\na[] = 2\n",
        "Cargo.toml": "name = {{ name }}\n",
        "made.rb": "class <%= name %>\nend\n",
        "logback.xml": "#set( $pound = '#' )\n<a/>\n",
        "lines.json": '{"a": 1}\n{"a": 2}\n',
        "empty.json": "",
        "newer.yaml": "a: &b.c 1\n",
        "secret.json": "$ANSIBLE_VAULT;1.1;AES256\n6134\n",
        "z.sh": "#!/usr/bin/env zsh\nfor a (b c) print $a\n",
        "macros.c": "EXPORT int API a(void) { each(b, c) { d(); } }\n",
    }
    assert edit(awkward, "syntax", files).introduced == ()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rb", "def a\n  1\n"),
        ("A.java", 'class A {\n  String a = "(" int b;\n}\n'),
        ("a.c", "#if A\nvoid a() {\n#else\nvoid b() {\n#endif\n}\n"),
        ("prompt.sh", "# For zsh\nfor a (b c) print $a\n"),
        ("tests/cut.json", "{"),
        ("install.sh", "tail -n +3 $0 | tar x\nexit\n((( ]\n"),
    ],
)
def test_what_may_be_valid_or_meant_is_only_a_guess(awkward, name, text):
    assert {kind for _, kind in told(edit(awkward, "syntax", {name: text}))} == {"guess"}


def test_a_gap_in_a_grammar_is_told_once_and_hides_nothing(awkward):
    gap = "class A {\n  int a = 1 +++ + ;\n}\n"
    awkward.write({"A.java": gap})
    assert told(edit(awkward, "syntax", {"A.java": f"// why\n{gap}"})) == []
    assert told(edit(awkward, "syntax", {"A.java": f"{gap}}}\n"})) == [(4, "proven")]


def test_a_script_is_never_run_and_needs_no_bash(awkward, monkeypatch):
    monkeypatch.setenv("BASH_ENV", str(awkward.project / "a.sh"))
    assert told(edit(awkward, "syntax", {"a.sh": "touch ran $(touch ran)\nfi\n"})) == [(2, "proven")]
    monkeypatch.setattr(shell, "_bash", lambda: None)
    assert told(edit(awkward, "syntax", {"b.sh": f"true\n{JUNK}"})) == [(2, "guess")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def a():\n    return Books.objects\n", [(2, "proven")]),
        (windows("def a():\n    return Books.objects\n"), [(2, "proven")]),
        ("def a():\nreturn 1\n", [(2, "proven")]),
        (f"a = 1\n{JUNK}", [(2, "proven")]),
        ("import os\nfrom absent import *\nb = c\n", [(3, "guess")]),
        ("from absent import *\nINSTALLED_APPS += ['a']\nb = c  # noqa: F405\n", []),
        ("from os.path import *\nfrom string import *\njoin(digits)\nBooks.objects\n", [(4, "guess")]),
        ("from .models import *\nBook, Base, os\nBooks.objects\n", [(3, "proven")]),
        ("from models import *\nBook, Base\nBooks.objects\n", [(3, "guess")]),
        (
            "# %%\n%matplotlib inline\nif 1:\n    !pip install a\nb = !ls\n# %%\n%%bash\nls -l a\n# %%\nb?\nprint(b)\n",
            [],
        ),
        ("# %%\n%matplotlib inline\nBooks.objects\n", [(3, "guess")]),
        (f"# %%\n{JUNK}", [(2, "proven")]),
        ("a = b  # noqa: F821\n", []),
        ("try:\n    a\nexcept NameError:\n    pass\n", []),
        ("{% if a %}\nimport a\n{% endif %}\n", []),
        ("#!/usr/bin/env ruby\nputs 'a\nb'\n", []),
        ("a = _('text')\n", [(1, "guess")]),
        ("a: list['text'] = []\n", []),
        ("for a in 1, 2:\n    if a > 1:\n        print(last)\n    last = a\n", [(3, "guess")]),
        (f"a = '''\n{{% if b %}}\n'''\n{JUNK}", [(4, "proven")]),
        ("globals().update(b=1)\na = b\n", [(2, "guess")]),
        ("a = injected\n", [(1, "guess")]),
    ],
)
def test_python(awkward, text, expected):
    awkward.write({"start.py": "import builtins\nbuiltins.injected = 1\n"})
    awkward.write({"models.py": "from .base import *\nclass Book: ...  # Books\n", "base.py": "import os\nBase = 1\n"})
    assert told(edit(awkward, "python_names", {"a.py": text})) == expected


def test_a_name_that_was_undefined_before_is_not_new(awkward):
    awkward.write({"a.py": "supplied(1)\n"})
    assert told(edit(awkward, "python_names", {"a.py": "supplied(1)\n\nb = 2\nsupplied(b, typo)\n"})) == [(4, "proven")]


def test_a_stub_may_use_a_name_before_it_defines_it(awkward):
    assert told(edit(awkward, "python_names", {"a.pyi": "a = list[B]\nclass B: ...\n"})) == []


def test_newer_python_is_never_an_error(awkward):
    outcome = edit(awkward, "python_names", {"a.py": "lazy import os\ntype A[T] = list[T]\n"})
    assert isinstance(outcome, NotChecked) or not outcome.introduced


@pytest.mark.parametrize(("name", "kind"), [("tox.ini", "proven"), ("setup.cfg", "proven"), ("php.ini", "guess")])
def test_ini_is_proven_only_where_configparser_reads_it(awkward, name, kind):
    valid = "[a]\nb =\n    c (d)\n    100%\n[a]\ne: 1\n"
    assert told(edit(awkward, "syntax", {name: valid})) == []
    assert told(edit(awkward, "syntax", {name: f"{valid}]] junk ((\n"})) == [(7, kind)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Title\n=======\n", []), (f"a\n{CONFLICT}", [(2, "proven")]), (f"```\n{CONFLICT}```\n", [(2, "guess")])],
)
def test_conflict_markers_in_text(awkward, text, expected):
    assert told(edit(awkward, "conflict_markers", {"notes.md": text})) == expected
    assert told(edit(awkward, "conflict_markers", {"notes.md": f"More\n\n{text}"})) == []
