"""Makes up edits to a project's source. It does not know which of them break something; the project's tools decide."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

Writes = dict[str, str | None]  # each file's new text, or None to delete it


@dataclass(frozen=True)
class Language:
    endings: tuple[str, ...]
    definition: str  # a regex for a name that other files can use
    member: str  # the same for a method, a field or a key
    annotation: str  # a regex for a string type, and what it is turned into
    other_type: str
    comment: str
    statement: str
    sound: str  # code to append, in which `NAME` stands for a new name
    wrong: str


_LANGUAGES = (
    Language(
        endings=(".py",),
        definition=r"^(?:def|class) ([A-Za-z]\w{4,})",
        member=r"^    def ([a-z]\w{4,})",
        annotation=r"(?<=[:>] )str\b(?=[,):]| =| \|)",
        other_type="int",
        comment="#",
        statement="abs(1)",
        sound="\n\ndef NAME(count: int) -> int:\n    return count + 1\n",
        wrong="\n\ndef NAME(count: int) -> str:\n    return count + 1\n",
    ),
    Language(
        endings=(".ts", ".tsx", ".vue"),
        definition=r"^export (?:async )?(?:function|const|class|interface|type) (\w{4,})",
        member=r"^ {2,4}([a-z]\w{2,})\??[:(]",
        annotation=r"(?<=: )string\b",
        other_type="number",
        comment="//",
        statement="Math.abs(1)",
        sound="\nexport function NAME(count: number): number {\n  return count + 1\n}\n",
        wrong="\nexport function NAME(count: number): string {\n  return count + 1\n}\n",
    ),
    Language(
        endings=(".go",),
        definition=r"^(?:func|type) (\w{4,})",
        member=r"^func \(\w+ \*?\w+\) (\w{4,})",
        annotation=r"(?<=\w )string\b(?=[,)])",
        other_type="int",
        comment="//",
        statement="_ = 1",
        sound="\n// NAME adds one.\nfunc NAME(count int) int {\n\treturn count + 1\n}\n",
        wrong="\n// NAME adds one.\nfunc NAME(count int) string {\n\treturn count + 1\n}\n",
    ),
)
ENDINGS = tuple(ending for language in _LANGUAGES for ending in language.endings)
_KEYWORDS = (
    "async",
    "case",
    "catch",
    "constructor",
    "default",
    "for",
    "from",
    "import",
    "return",
    "super",
    "switch",
    "this",
    "type",
    "while",
)
_ATTEMPTS = 500
_LONG_FILE = 10_000


@dataclass(frozen=True)
class Edit:
    kind: str
    writes: Writes
    removed: str = ""  # a name that the edit takes away, whose remaining uses are broken
    other_side: Writes = field(default_factory=dict)  # for a merge: `writes` is on one branch, and these on another


class NothingToEdit(Exception):
    """No source file is left that an edit could be made in."""


class Editor:
    def __init__(self, project: Path, names: list[str], chance: random.Random) -> None:
        self._texts = {name: (project / name).read_text(errors="replace") for name in names if name.endswith(ENDINGS)}
        self._weights = [min(len(text), _LONG_FILE) for text in self._texts.values()]  # stubs are seldom edited
        self._chance = chance

    def edit(self, avoiding: set[str]) -> Edit:
        """Make up an edit that leaves these files alone."""
        harmless = (self._comment, self._sound_function, self._complete_rename)
        risky = (self._wrong_function, self._other_type, self._rename, self._rename_member, self._delete, self._move)
        return self._first(self._chance.choice((*harmless, *harmless, *risky, self._other_type)), avoiding)

    def of_one_file(self, avoiding: set[str], *, is_mistake: bool) -> Edit:
        harmless = (self._comment, self._sound_function, self._new_statement, self._new_statement)
        mistakes = (self._wrong_function, self._other_type, self._rename)
        return self._first(self._chance.choice(mistakes if is_mistake else harmless), avoiding)

    def merge(self) -> Edit:
        return self._first(self._chance.choice((self._clashing_merge, self._clashing_merge, self._sound_merge)), set())

    def _first(self, make: Callable[[str, Language], Edit | None], avoiding: set[str]) -> Edit:
        if not any(self._weights):
            raise NothingToEdit
        for attempt in range(2 * _ATTEMPTS):
            name = self._chance.choices(list(self._texts), self._weights)[0]
            language = next(each for each in _LANGUAGES if name.endswith(each.endings))
            edit = (make if attempt < _ATTEMPTS else self._comment)(name, language)
            if edit and avoiding.isdisjoint(edit.writes):
                return edit
        raise NothingToEdit

    def _comment(self, name: str, language: Language) -> Edit | None:
        if found := self._pick(language.definition, name):
            text = self._texts[name]
            return Edit("comment", {name: f"{text[: found.start()]}{language.comment} Noted.\n{text[found.start() :]}"})
        return None

    def _new_statement(self, name: str, language: Language) -> Edit | None:
        """Put a statement that does nothing before a `return`."""
        if found := self._pick(r"^([ \t]+)return ", name):
            text = self._texts[name]
            statement = language.statement + (";" if re.search(r"^import .*;$", text, re.M) else "")
            return Edit(
                "new statement", {name: f"{text[: found.start()]}{found[1]}{statement}\n{text[found.start() :]}"}
            )
        return None

    def _sound_function(self, name: str, language: Language) -> Edit | None:
        return self._append("sound function", name, language.sound)

    def _wrong_function(self, name: str, language: Language) -> Edit | None:
        return self._append("wrong function", name, language.wrong)

    def _append(self, kind: str, name: str, code: str) -> Edit | None:
        text, number = self._texts[name], self._chance.randrange(10_000)
        code = code.replace("NAME", f"Added{number}" if name.endswith(".go") else f"added{number}")
        if name.endswith(".vue"):
            code = code.replace("export ", "")
            return Edit(kind, {name: text.replace("</script>", f"{code}</script>", 1)}) if "</script>" in text else None
        if re.search(r"^import .*;$", text, re.M):
            code = code.replace("+ 1\n", "+ 1;\n")
        return Edit(kind, {name: text + code}) if text.strip() else None

    def _other_type(self, name: str, language: Language) -> Edit | None:
        if found := self._pick(language.annotation, name):
            text = self._texts[name]
            return Edit("other type", {name: text[: found.start()] + language.other_type + text[found.end() :]})
        return None

    def _rename(self, name: str, language: Language) -> Edit | None:
        word = self._shared_word(language.definition, name)
        return Edit("rename", self._renamed(word, [name]), word) if word else None

    def _rename_member(self, name: str, language: Language) -> Edit | None:
        word = self._shared_word(language.member, name)
        return Edit("member rename", self._renamed(word, [name]), word) if word else None

    def _complete_rename(self, name: str, language: Language) -> Edit | None:
        word = self._shared_word(language.definition, name)
        users = list(self._users(word)) if word else []
        return Edit("complete rename", self._renamed(word, users), word) if 0 < len(users) <= 8 else None

    def _delete(self, name: str, language: Language) -> Edit | None:
        return Edit("deletion", {name: None}, _module(name)) if self._shared_word(language.definition, name) else None

    def _move(self, name: str, language: Language) -> Edit | None:
        if not self._shared_word(language.definition, name):
            return None
        return Edit("move", {_beside(name, "moved"): self._texts[name], name: None}, _module(name))

    def _clashing_merge(self, name: str, language: Language) -> Edit | None:
        """One side renames something everywhere, and the other adds a file that uses the old name."""
        if (rename := self._complete_rename(name, language)) is None:
            return None
        user = self._chance.choice([each for each in rename.writes if each != name])
        text = self._texts[user]
        if user.endswith(".go"):  # a copy would define everything twice
            text = f"{re.findall(r'(?m)^package .*', text)[0]}\n\nvar _ {rename.removed}\n"
            text = text if f"type {rename.removed}" in self._texts[name] else text.replace("var _", "var _ =")
        return Edit("clashing merge", rename.writes, rename.removed, {_beside(user, "another"): text})

    def _sound_merge(self, name: str, language: Language) -> Edit | None:
        ours = self._sound_function(name, language)
        theirs = self._first(self._wrong_function, {name})  # a branch's own error is not the merge's
        return Edit("sound merge", ours.writes, other_side=theirs.writes) if ours else None

    def _pick(self, pattern: str, name: str) -> re.Match[str] | None:
        found = list(re.finditer(pattern, self._texts[name], re.M))
        return self._chance.choice(found) if found else None

    def _shared_word(self, pattern: str, name: str) -> str:
        """A name that this file defines and another one mentions, or else an empty string."""
        found = self._pick(pattern, name)
        is_keyword = found and found[1] in _KEYWORDS
        return found[1] if found and not is_keyword and set(self._users(found[1])) - {name} else ""

    def _users(self, word: str) -> Iterator[str]:
        return (name for name, text in self._texts.items() if word in text and re.search(rf"\b{word}\b", text))

    def _renamed(self, word: str, names: list[str]) -> Writes:
        return {name: re.sub(rf"(?<![\w/-]){word}(?![\w/-])", f"{word}2", self._texts[name]) for name in names}


def _module(name: str) -> str:
    path = Path(name)
    return path.parent.name if path.stem in ("__init__", "index") else path.stem


def _beside(name: str, prefix: str) -> str:
    return str(Path(name).with_name(f"{prefix}_{Path(name).name.lstrip('_')}"))
