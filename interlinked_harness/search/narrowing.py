"""Narrow a search to just the files that can match, so that it prints the same but reads far less."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from interlinked_harness.core.project.files import is_within, real_place
from interlinked_harness.search import contents
from interlinked_harness.search.contents import Kind
from interlinked_harness.search.programs import Program, Search
from interlinked_harness.search.sight import Sight, sight_of
from interlinked_harness.search.trigrams import PassThrough
from interlinked_harness.search.view import View

MOST_CANDIDATES = 500
LARGEST_SHARE = 0.3

_MOST_SIFTED = 10_000
_MOST_READ = 300
_LARGEST_READ = 1 << 18
_PLAIN_PATH = re.compile(r"(?:\./|/|(?:\.\./)*)(?:(?!\.\.?(?:/|\Z))[^/]+(?:/|\Z))*|\.|(?:\.\./)*\.\.")
_ENDING = re.compile(r"\*\.\w+")


class TooBroad(PassThrough):
    """So many files may match that narrowing the search would not save time."""


@dataclass
class Narrowed:
    """The paths to give to a narrowed search, with the counts of candidate files and of all files in its scope."""

    operands: list[str] = field(default_factory=list)
    candidates: int = 0
    total: int = 0


def narrowed(search: Search, cwd: str, environment: Mapping[str, str], view: View, fewest_files: int) -> Narrowed:
    """Work out the operands for a narrowed search. Raises PassThrough if it must run as written.

    If no file can match, one that does not is named, so that the program reports "no match" in its own way.
    """
    if set(search.values("--sort")) - {"path"}:
        raise PassThrough("the order is not understood")
    narrowing = _Narrowing(search, cwd, environment, view)
    scopes = [narrowing.scope_of(path) for path in search.paths or [""]]
    result = Narrowed(total=sum(view.count_in(each.prefix) for each in scopes if each))
    if not any(scopes) or result.total < fewest_files:
        raise PassThrough("it searches few files anyway")
    for path, scope in zip(search.paths or [""], scopes, strict=True):
        result.operands += narrowing.operands_in(scope) if scope else [path]
    result.candidates = len(result.operands)
    if result.candidates > min(MOST_CANDIDATES, LARGEST_SHARE * result.total):
        raise TooBroad
    result.operands = result.operands or [narrowing.non_matching_file_in(next(filter(None, scopes)))]
    if not all(each.isprintable() and not each.startswith(("-", ":")) for each in result.operands):
        raise PassThrough("a file's name cannot be written on a command line")
    return result


@dataclass
class _Scope:
    prefix: str  # of the names in it
    shown: str  # what the program prints in its place
    sight: Sight
    ending: str = ""  # a pathspec such as `*.c`


class _Narrowing:
    def __init__(self, search: Search, cwd: str, environment: Mapping[str, str], view: View) -> None:
        self._search, self._cwd, self._environment, self._view = search, cwd, environment, view
        self._query, self._reads = search.query(), 0
        # Only these programs treat a folder the same whether it is an operand or is reached by their own walk.
        self._takes_folders = search.program in (Program.GREP, Program.GIT)
        self._skips_binaries = not self._takes_folders or (search.program is Program.GREP and search.has("-I"))
        self._matching = list(itertools.islice(view.index.matching(self._query), _MOST_SIFTED + 1))
        if len(self._matching) > _MOST_SIFTED:
            raise TooBroad

    def scope_of(self, path: str) -> _Scope | None:
        """Work out what a search of one folder operand covers. Returns None for a file, which needs no narrowing."""
        search, root = self._search, self._view.root
        ending = path if search.program is Program.GIT and _ENDING.fullmatch(path) else ""
        path = "" if ending else path
        top = os.path.normpath(os.path.join(self._cwd, path))
        if not _PLAIN_PATH.fullmatch(path) or (search.program is Program.GIT and re.search(r"[*?[\\:]", path)):
            raise PassThrough("a path is not a plain one")
        if os.path.isfile(top):
            return None
        prefix = f"{top}/".removeprefix(f"{root}/")
        if prefix.startswith("/") or real_place(top) != top or not os.path.isdir(top):
            raise PassThrough("a path is not a folder of this tree")
        has_slash = any("/" in each.rstrip("/") for each in search.values("-g", "--glob"))
        if self._view.is_blind_to(prefix) or (has_slash and path.startswith(("/", ".."))):
            raise PassThrough("the index does not reach that folder")
        if search.program is Program.RG and not is_within(top, self._cwd):
            raise PassThrough("ripgrep reads some patterns from the working folder")
        is_implied = not path or (search.program is Program.UGREP and path in (".", "./"))
        shown = "" if is_implied else f"{path.removesuffix('/')}/"
        return _Scope(prefix, shown, sight_of(search, top, self._cwd, self._environment), ending)

    def operands_in(self, scope: _Scope) -> list[str]:
        view = self._view
        known = itertools.chain(self._matching, view.unindexed, () if self._skips_binaries else view.binaries)
        found = [name for name in self._seen(known, scope) if name not in view.changed]
        if len(found) > MOST_CANDIDATES:
            raise TooBroad
        kinds = {name: Kind(view.kinds[name]) for name in found} | self._read(self._seen(iter(view.changed), scope))
        folders = [each for each in self._seen(iter(view.blind), scope, is_folder=True) if self._is_folder(each)]
        if not self._takes_folders:
            kinds |= self._read(name for each in folders for name in self._files_in(each, scope))
        unindexed = (f"{view.root}/{name}" for name, kind in kinds.items() if kind is Kind.UNINDEXED)
        if self._search.program is Program.RG and (
            Kind.MIXED in kinds.values() or any(map(contents.has_nul, unindexed))
        ):
            raise PassThrough("ripgrep reads a binary file in another way when it is given its name")
        names = list(kinds)
        if self._takes_folders:
            names += folders
        if len(names) > MOST_CANDIDATES:
            raise TooBroad
        operands = {name: self._operand(name, scope) for name in names}
        operands |= {name: f"{operands[name]}/{scope.ending}" for name in folders if scope.ending}
        return [operands[name] for name in self._in_order(names)]

    def non_matching_file_in(self, scope: _Scope) -> str:
        view = self._view
        for name in itertools.islice(view.names_in(scope.prefix), _MOST_SIFTED):
            is_plain = view.kinds[name] == Kind.TEXT and "/." not in f"/{name}" and name not in view.changed
            if is_plain and any(self._seen(iter([name]), scope)):
                return self._operand(name, scope)
        raise PassThrough("it may find no file to search at all")

    def _in_order(self, names: list[str], depth: int = 0) -> Iterator[str]:
        """Yield the names in the order in which the search program would visit them.

        GNU grep takes a folder's entries as the system lists them. The others sort them, or keep no order.
        """
        if self._search.program is not Program.GREP or len(names) < 2:
            yield from sorted(names, key=lambda name: name.split("/"))
            return
        groups = defaultdict(list)
        for name in names:
            groups[name.split("/")[depth]].append(name)
        entries = list(groups)
        if len(groups) > 1:
            entries = os.listdir("/".join((self._view.root, *names[0].split("/")[:depth])))
        for entry in entries:
            if entry in groups:
                yield from self._in_order(groups[entry], depth + 1)

    def _operand(self, name: str, scope: _Scope) -> str:
        operand = scope.shown + name.removeprefix(scope.prefix)
        return re.sub(r"[*?[\\]", r"\\\g<0>", operand) if self._search.program is Program.GIT else operand

    def _seen(self, names: Iterator[str], scope: _Scope, *, is_folder: bool = False) -> Iterator[str]:
        for name in names:
            is_wanted = name.startswith(scope.prefix) and (is_folder or name.endswith(scope.ending[1:]))
            is_seen = is_wanted and scope.sight.sees(f"{self._view.root}/{name}", is_folder=is_folder)
            if is_seen and not self._view.is_blind_to(name):
                yield name

    def _is_folder(self, name: str) -> bool:
        return os.path.isdir(path := f"{self._view.root}/{name}") and not os.path.islink(path)

    def _files_in(self, folder: str, scope: _Scope) -> Iterator[str]:
        for entry in list(itertools.islice(os.scandir(f"{self._view.root}/{folder}"), _MOST_READ + 1)):
            self._count_a_read()
            name, is_folder = f"{folder}/{entry.name}", entry.is_dir(follow_symlinks=False)
            if scope.sight.sees(entry.path, is_folder=is_folder):
                if is_folder:
                    yield from self._files_in(name, scope)
                else:
                    yield name

    def _read(self, names: Iterator[str]) -> dict[str, Kind]:
        """Read these files from disk, and return those that may match the query, each with its kind."""
        kinds = {}
        for name in names:
            self._count_a_read()
            kind, text = contents.read(path := f"{self._view.root}/{name}", _LARGEST_READ)
            is_unread = kind is Kind.UNINDEXED or (kind is Kind.BINARY and not self._skips_binaries)
            # A link may have taken the place of its folder.
            if (is_unread or (text and self._query.admits(text))) and real_place(path) == path:
                kinds[name] = kind
        return kinds

    def _count_a_read(self) -> None:
        self._reads += 1
        if self._reads > _MOST_READ:
            raise PassThrough("too many files are not in the index")
