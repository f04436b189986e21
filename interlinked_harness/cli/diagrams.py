"""Draws the import graph for Graphviz and Mermaid.

The imports that make cycles are red, and lazy or type-only ones are dashed.
"""

import re
from collections.abc import Iterator

from interlinked_harness.graph.reports import TreeReport


def dot(report: TreeReport) -> Iterator[str]:
    def quoted(name: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'

    yield from ("digraph imports {", "  rankdir=LR;", "  node [shape=box];")
    yield from (f"  {quoted(name)};" for name in report.files)
    for edge in report.edges:
        style = ""
        if edge.in_cycle:
            style = " [color=red]"
        elif not edge.at_load:
            style = " [style=dashed]"
        yield f"  {quoted(edge.importer)} -> {quoted(edge.imported)}{style};"
    yield "}"


def mermaid(report: TreeReport) -> Iterator[str]:
    numbers = {name: number for number, name in enumerate(report.files)}
    yield "flowchart LR"
    for name, number in numbers.items():
        label = re.sub(r"[^\w ./-]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", name)
        yield f'  n{number}["{label}"]'
    for edge in report.edges:
        yield f"  n{numbers[edge.importer]} {'-->' if edge.at_load else '-.->'} n{numbers[edge.imported]}"
    if red := [str(number) for number, edge in enumerate(report.edges) if edge.in_cycle]:
        yield f"  linkStyle {','.join(red)} stroke:red"
