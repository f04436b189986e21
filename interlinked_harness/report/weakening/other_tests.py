"""Reads which tests a Go or a Rust file has, and which of them are switched off."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.core.syntax.source import text_of
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.suites import Test
from interlinked_harness.report.weakening.syntax import COMMENTS, brief, callee_of, code_in, part


def go_tests_in(path: str, tree: Node) -> Iterator[Test]:
    constraints = {text_of(each) for each in tree.named_children if text_of(each).startswith("//go:build")}
    for function in code_in(tree):
        name, body = text_of(part(function, "name")), part(function, "body")
        if body and re.match(r"(?:Test|Fuzz|Example)(?![a-z])", name) and path.endswith("_test.go"):
            calls = syntax.nodes_of(body, "call_expression") if "Skip" in text_of(body) else ()
            skips = {brief(each) for each in calls if re.search(r"\.Skip(?:f|Now)?$", callee_of(each))}
            yield Test(path, name, function, body, switches=skips | constraints)


def rust_tests_in(path: str, scope: Node, inherited: frozenset[str] = frozenset()) -> Iterator[Test]:
    attributes: list[str] = []
    for item in (each for each in scope.named_children if each.type not in COMMENTS):
        if item.type == "attribute_item":
            attributes.append(brief(item))
            continue
        off = {each for each in attributes if re.match(r"#\[(?:ignore|should_panic|cfg(?!\(test\)))", each)}
        if body := part(item, "body"):
            if item.type == "mod_item":
                yield from rust_tests_in(path, body, inherited | off)
            elif any(re.match(r"#\[(?:\w+::)?(?:rs)?test\b", each) for each in attributes):
                yield Test(path, text_of(part(item, "name")), item, body, switches={*inherited, *off})
        attributes = []
