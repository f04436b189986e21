"""Reads a file of settings, in any of the usual formats, as a flat table of dotted keys."""

import configparser
import os
import tomllib
from collections import defaultdict
from collections.abc import Iterator

import yaml
from tree_sitter import Node

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.syntax import jsonc
from interlinked_harness.core.syntax.profiles import JS, TS
from interlinked_harness.core.syntax.source import text_of
from interlinked_harness.report.weakening import syntax

Table = dict[str, list[str]]  # a plain value is a list of one, and a list's items share its key

_INI = (".ini", ".cfg", ".coveragerc", ".flake8", "pylintrc")
_MOST_VALUES = 20_000


def table_of(path: str, text: str | None) -> Table:
    """Parse a settings file into a flat table. Raises CannotRead if it is malformed."""
    table: Table = defaultdict(list)
    try:
        for number, (key, value) in enumerate(_entries(path, text or "")):
            if number > _MOST_VALUES:  # YAML's aliases can make a small file very large
                raise CannotRead("it has too many values")
            table[key.strip(".")] += value
    except (ValueError, yaml.YAMLError, configparser.Error, RecursionError) as error:
        raise CannotRead("it cannot be parsed") from error
    return dict(table)


def _entries(path: str, text: str) -> Iterator[tuple[str, list[str]]]:
    name = os.path.basename(path).lower()
    if name.endswith((*JS, *TS)):
        yield from _of_script(syntax.tree_of(path, text), "")
    elif name.endswith("ignore"):
        yield "ignore", [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("#")]
    elif name.endswith(_INI):
        parser = configparser.RawConfigParser(strict=False, allow_no_value=True, inline_comment_prefixes=("#",))
        parser.read_string(text)
        for section in parser.sections():
            for key, value in parser.items(section):
                yield (
                    f"{section}.{key}",
                    [each.strip() for each in (value or "").replace(",", "\n").split("\n") if each.strip()],
                )
    elif name.endswith(".toml"):
        yield from _of_data(tomllib.loads(text), "")
    elif name.endswith((".yml", ".yaml")) or not text.lstrip().startswith(("{", "/")):
        yield from _of_data(yaml.safe_load(text), "")
    else:
        yield from _of_data(jsonc.loads(text), "")


def _of_data(value: object, key: str) -> Iterator[tuple[str, list[str]]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _of_data(each, f"{key}.{name}")
    elif isinstance(value, list):
        yield key, []
        for each in value:
            yield from _of_data(each, key)
    elif value is not None:
        yield key, [str(value).lower() if isinstance(value, bool) else str(value)]


def _of_script(node: Node | None, key: str) -> Iterator[tuple[str, list[str]]]:
    """Read the object literals of a JavaScript or TypeScript config, without running it."""
    if node is None or node.type == "import_statement":
        return
    if node.type == "pair":
        yield from _of_script(syntax.part(node, "value"), f"{key}.{_plain(syntax.part(node, 'key'))}")
    elif node.type == "call_expression" and syntax.callee_of(node) == "globalIgnores":
        yield from _of_script(syntax.part(node, "arguments"), f"{key}.ignores")
    elif node.type == "spread_element":
        yield key or "extends", [syntax.brief(node)]
    elif key and node.type not in ("object", "array", "arguments"):
        yield key, [_plain(node)]
    else:
        for each in syntax.code_in(node):
            yield from _of_script(each, key)


def _plain(node: Node | None) -> str:
    return " ".join(text_of(node).split()).strip("'\"`")
