"""Read the keys of a bibliography in BibTeX, BibLaTeX, CSL JSON or CSL YAML."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

_ENTRY = re.compile(r"%[^\n]*|@\s*(\w+)\s*([{(])")
_KEY = re.compile(r"\s*([^\s,{}]{1,200}?)\s*+(?:%[^\n]*+\s*+)*+(?:,|[})](?=\s|\Z))")
_IN_ENTRY = re.compile(r'\\.|[{})"]|%|\bids\s*=\s*[{"](?=([^{}"]*))', re.I)
_NO_ENTRIES = ("comment", "string", "preamble")


@lru_cache(maxsize=4)
def keys_in(text: str, ending: str) -> frozenset[str]:
    """Return the citation keys that a bibliography defines. `ending` is its file extension, which selects the format.

    Raises ValueError if it cannot be parsed. The message quotes nothing from the file.
    """
    if ending in (".bib", ".bibtex", ".biblatex"):
        return frozenset(_bibtex_keys(text))
    if ending not in (".json", ".yaml", ".yml"):
        raise ValueError("its name must end in .bib, .json or .yaml")
    try:
        document = json.loads(text) if ending == ".json" else _yaml(text)
    except RecursionError as error:
        raise ValueError("it nests too deeply") from error
    items = document.get("references") if isinstance(document, dict) else document
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError("it is not a list of CSL references")
    return frozenset(str(item[name]) for item in items for name in ("id", "citation-key") if name in item)


def _yaml(text: str) -> object:
    import yaml

    try:
        # This loader leaves every value as text, so a key such as `010` or `no` stays as it is.
        return next((each for each in yaml.load_all(text, yaml.BaseLoader) if each), [])
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from error


def _bibtex_keys(text: str) -> Iterator[str]:
    # No library is used, because the keys must be those that pandoc and biber find. At a `%` comment inside an entry,
    # pybtex 0.26 raises and bibtexparser 2.1 drops the entry. The latter also counts entries that are commented out.
    position = 0
    while entry := _ENTRY.search(text, position):
        position = entry.end()
        if entry[1]:
            is_reference = entry[1].lower() not in _NO_ENTRIES
            if is_reference and (key := _KEY.match(text, position)):
                yield key[1]
                position = key.end(1)
            position, aliases = _body(text, entry, position)
            if is_reference:
                yield from aliases


def _body(text: str, entry: re.Match[str], start: int) -> tuple[int, list[str]]:
    """Scan a BibTeX entry's body, and return the offset at which it ends and the aliases in its `ids` field."""
    depth, is_quoted, aliases = 0, False, list[str]()
    position = start
    while token := _IN_ENTRY.search(text, position):
        position, mark = token.end(), token[0][-1]
        if token[0] == "%":  # a comment between fields, but text inside of one
            if not (depth or is_quoted):
                line_end = text.find("\n", position)
                position = len(text) if line_end < 0 else line_end
        elif token[0].startswith("\\"):
            continue
        elif depth == 0 and (mark == "}" if entry[2] == "{" else mark == ")" and not is_quoted):
            return position, aliases
        else:
            aliases += re.findall(r"[^,\s]+", token[1] or "") if depth == 0 and not is_quoted else ()
            is_quoted ^= mark == '"' and depth == 0
            depth += {"{": 1, "}": -1}.get(mark, 0)
    line = text.count("\n", 0, entry.start()) + 1
    raise ValueError(f"the entry at line {line} is never closed")
