"""Parse patterns in `.gitignore` syntax, and match them against a tree's files."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.core.project.files import Stamp, read_text, regular_size, stamp_of
from interlinked_harness.search.trigrams import PassThrough

IGNORE_FILES = (".rgignore", ".ignore", ".gitignore")  # the first that has a say decides

_PIECE = re.compile(
    r"""(?P<folders>(?<![^/])\*\*/) | (?P<rest>(?<![^/])\*\*\Z) | (?P<star>\*(?!\*)) | (?P<one>\?)
    | \[(?P<negated>[!^])?(?P<set>(?:\w-\w|[\w.+~$])++)\] | \{(?P<choices>[\w.-]+(?:,[\w.-]+)+)\}
    | \\(?P<escaped>[^\w/]) | (?P<plain>[^][{}*\\])""",
    re.X | re.A,
)
_WILDCARDS = {"folders": "(?:.*/)?", "rest": ".+", "star": "[^/]*", "one": "[^/]"}
_MOST_STARS = 6
_SIZES = range(1, 1 << 18)
_EXCLUDES_FILE = re.compile(r'^\s*excludesfile\s*=\s*"?\s*(\S+?)\s*"?\s*$', re.I | re.M)


class Pattern(NamedTuple):
    regex: re.Pattern[str]
    is_negated: bool
    is_anchored: bool
    only_folders: bool
    is_portable: bool  # every program reads it alike

    def matches(self, name: str, is_folder: bool) -> bool:
        """Return whether the pattern matches `name`, a path relative to the folder that the pattern belongs to."""
        subject = name if self.is_anchored else name.rpartition("/")[2]
        if not self.regex.fullmatch(subject if subject.isascii() else os.fsencode(subject).decode("latin-1")):
            return False
        return is_folder or not self.only_folders


class Rules(NamedTuple):
    folder: str  # with its last slash
    patterns: Sequence[Pattern]

    def matching(self, path: str, is_folder: bool) -> list[Pattern]:
        name = path[len(self.folder) :]
        return [each for each in self.patterns if each.matches(name, is_folder)]


@lru_cache(maxsize=4096)
def pattern_of(line: str) -> Pattern:
    """Compile one line of an ignore file into a pattern that matches bytes, as ripgrep's globs do.

    Raises PassThrough if the glob is not understood.
    """
    glob = os.fsencode(line.removeprefix("!").removesuffix("/")).decode("latin-1")
    body, parts, position = glob.removeprefix("/"), [], 0
    while position < len(body) and (piece := _PIECE.match(body, position)):
        position = piece.end()
        if piece["set"]:
            opening = "[^/" if piece["negated"] else "["
            parts.append(f"{opening}{piece['set']}]")
        elif piece["choices"]:
            parts.append(f"(?:{re.escape(piece['choices']).replace(',', '|')})")
        else:
            parts.append(_WILDCARDS.get(piece.lastgroup or "") or re.escape(piece["escaped"] or piece["plain"]))
    try:
        if position < len(body) or not body or body.count("*") > _MOST_STARS:
            raise re.error(line)
        regex = re.compile("".join(parts), re.S)
    except re.error as error:
        raise PassThrough("a glob is not understood") from error
    return Pattern(regex, line.startswith("!"), "/" in glob, line.endswith("/"), "{" not in glob)


def rules_in(file: str, folder: str) -> Rules:
    stamp = stamp_of(file)
    return Rules(f"{folder.rstrip('/')}/", _patterns_in(file, stamp) if stamp else ())


def global_ignore_file(environment: Mapping[str, str]) -> str:
    """Locate the user's global git ignore file as ripgrep does, which is not quite as git does."""
    if "GIT_CONFIG_GLOBAL" in environment or "GIT_CONFIG_SYSTEM" in environment:
        raise PassThrough("git's config has been moved")
    home = environment.get("HOME", "")
    folder = environment.get("XDG_CONFIG_HOME") or f"{home}/.config"
    configs: Iterable[str] = map(read_text, (f"{home}/.gitconfig", f"{folder}/git/config"))
    named = next(filter(None, map(_EXCLUDES_FILE.search, configs)), None)
    return named[1].replace("~", home) if named else f"{folder}/git/ignore"


@lru_cache(maxsize=1024)
def _patterns_in(file: str, stamp: Stamp) -> list[Pattern]:
    text = Path(file).read_bytes().decode(errors="replace") if (regular_size(file) or 0) in _SIZES else ""
    # Only some programs skip a byte-order mark.
    text = re.sub(r"\A\ufeff(?=[#\r\n])", "", text)
    if (stamp.size and not text) or re.search("[\ufeff\ufffd\0]", text):
        raise PassThrough(f"{file} is not understood")
    lines = (line.rstrip() for line in text.split("\n"))
    return [pattern_of(line) for line in lines if line and not line.startswith("#")]
