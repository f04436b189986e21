"""Parse a package.json, keeping the line numbers of its keys."""

import json
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from wcmatch import glob

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.lines import line_finder

INSTALLED = ("dependencies", "devDependencies", "optionalDependencies")
SECTIONS = (*INSTALLED, "peerDependencies")
WORKSPACE_GLOBS = glob.GLOBSTAR | glob.NEGATE | glob.BRACE

_TOKEN = lazy_regex(r'(?P<string>"(?:[^"\\]|\\.)*+")(?P<colon>\s*+:)?|[{}]')


class PackageJson:
    """A parsed package.json. If the JSON is not valid, `fields` is empty and `error` is set."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.error: json.JSONDecodeError | None = None
        try:
            value = json.loads(text)
        except json.JSONDecodeError as error:
            self.error, value = error, None
        self.fields = table(value)

    def section(self, name: str) -> dict[str, str]:
        return {key: value for key, value in table(self.fields, name).items() if isinstance(value, str)}

    @property
    def workspaces(self) -> list[str]:
        listed = table(self.fields, "workspaces").get("packages", self.fields.get("workspaces"))
        return _tidy(listed if isinstance(listed, list) else [])

    def line_of(self, *keys: str) -> int:
        return self.lines.get(keys, [1])[-1]

    @cached_property
    def lines(self) -> dict[tuple[str, ...], list[int]]:
        """Map each key of the top two levels to the lines on which it appears, duplicates included."""
        if self.error:
            return {}
        found = defaultdict(list)
        line_at = line_finder(self._text)
        path: list[str] = []
        for token in _TOKEN.finditer(self._text):
            if token[0] == "{":
                path.append("")
            elif token[0] == "}":
                path.pop()
            elif token["colon"] and len(path) <= 2:
                path[-1] = json.loads(token["string"])
                found[tuple(path)].append(line_at(token.start()))
        return dict(found)


def pnpm_workspaces(text: str) -> list[str]:
    block = re.search(r"^packages:.*((?:\n(?:[ #\r-].*)?$)*)", text, re.M)
    return _tidy(re.findall(r"""^ *- *["']?([^"'\s]+)""", block[1], re.M) if block else [])


def is_member(folder: str, workspaces: list[str]) -> bool:
    return glob.globmatch(folder, workspaces, flags=WORKSPACE_GLOBS)


def _tidy(globs: list[Any]) -> list[str]:
    return [each.removeprefix("./").rstrip("/") for each in globs if isinstance(each, str)]


def table(document: Any, *keys: str) -> dict[str, Any]:
    """Return the object nested under these keys of a JSON or TOML document, or an empty one if it is not an object."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}
