"""Work out which files each search program would visit as it walks a folder. Any method may raise PassThrough."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from interlinked_harness.search.file_types import is_of_type
from interlinked_harness.search.ignoring import IGNORE_FILES, Rules, global_ignore_file, pattern_of, rules_in
from interlinked_harness.search.programs import Program, Search
from interlinked_harness.search.trigrams import PassThrough

VERSION_CONTROL = (".git", ".svn", ".hg", ".bzr", ".jj", ".sl")

_NAME_OR_ENDING = re.compile(r"\*?[\w.+-]+")


@dataclass
class Sight:
    """Decides which files a search visits.

    This base class serves for `git grep`, which applies its own rules to the files that it is given.
    """

    search: Search
    top: str  # the folder that the search was given
    cwd: str
    environment: Mapping[str, str]
    _folders: dict[str, bool] = field(default_factory=dict)

    def sees(self, path: str, *, is_folder: bool = False) -> bool:
        parent = path.rpartition("/")[0]
        if parent != self.top and parent not in self._folders:
            self._folders[parent] = self.sees(parent, is_folder=True)
        return self._folders.get(parent, True) and self._takes(path, is_folder)

    def _takes(self, path: str, is_folder: bool) -> bool:
        return not path.endswith("/.git")


class _Grep(Sight):
    def _takes(self, path: str, is_folder: bool) -> bool:
        name = path.rpartition("/")[2]
        if is_folder:
            return not any(_is_named(name, each) for each in self.search.values("--exclude-dir"))
        filters = [(option, glob) for option, glob in self.search.options if option in ("--include", "--exclude")]
        said = {option for option, glob in filters if _is_named(name, glob)}
        if len(said or {option for option, _ in filters}) > 1 and (said or filters[0][0] == "--exclude"):
            raise PassThrough("greps differ on which filter wins")
        return "--include" in said if said else not self.search.has("--include")


@dataclass
class _Ugrep(_Grep):
    """Decides which files ugrep visits. It reads each `.gitignore` on its way down, and none from above."""

    _rules: dict[str, list[Rules]] = field(default_factory=dict)

    def _takes(self, path: str, is_folder: bool) -> bool:
        folder, _, name = path.rpartition("/")
        if (is_folder and name in VERSION_CONTROL) or not super()._takes(path, is_folder):
            return False
        matching = [each for rules in self._rules_in(folder) for each in rules.matching(path, is_folder)]
        if any(each.is_negated or not each.is_portable for each in matching):
            raise PassThrough("ugrep has its own reading of such a pattern")
        return not matching

    def _rules_in(self, folder: str) -> list[Rules]:
        if folder not in self._rules:
            above = [] if folder == self.top else self._rules_in(folder.rpartition("/")[0])
            self._rules[folder] = [*above, rules_in(f"{folder}/.gitignore", folder)]
        return self._rules[folder]


@dataclass
class _Ripgrep(Sight):
    _rules: dict[str, list[list[Rules]]] = field(default_factory=dict)

    def _takes(self, path: str, is_folder: bool) -> bool:
        search, (folder, _, name) = self.search, path.rpartition("/")
        globs = Rules(f"{self.cwd}/", [pattern_of(each) for each in search.values("-g", "--glob")])
        if matching := globs.matching(path, is_folder):
            return not matching[-1].is_negated
        if not is_folder and any(not each.is_negated for each in globs.patterns):
            return False
        verdict = None if search.has("--no-ignore") else self._by_ignore_files(folder, path, is_folder)
        wanted, unwanted = search.values("-t", "--type"), search.values("-T", "--type-not")
        if wanted and unwanted:
            raise PassThrough("types are both chosen and left out")
        if verdict is not False and not is_folder and (wanted or unwanted):
            if is_of_type(name, wanted or unwanted) != bool(wanted):
                return False
            verdict = verdict or bool(wanted) or None
        return (search.has("--hidden", "-.") or not name.startswith(".")) if verdict is None else verdict

    def _by_ignore_files(self, folder: str, path: str, is_folder: bool) -> bool | None:
        for rules in (each for kind in self._rules_in(folder) for each in kind):
            if matching := rules.matching(path, is_folder):
                is_from_above = len(rules.folder) <= len(self.top)
                if is_from_above and matching[-1].is_anchored:
                    raise PassThrough("releases of ripgrep differ on such a pattern")
                return matching[-1].is_negated
        return None

    def _rules_in(self, folder: str) -> list[list[Rules]]:
        """Return the ignore rules that apply in a folder, grouped by kind of ignore file in order of precedence.

        Within a kind the nearest comes first. Git's ignore files count only from the root of a checkout down.
        """
        if folder not in self._rules:
            kinds = self._rules_in(folder.rpartition("/")[0]) if folder else [[], [], [], []]
            if os.path.lexists(f"{folder}/.git"):
                excludes = (f"{folder}/.git/info/exclude", folder), (global_ignore_file(self.environment), self.cwd)
                kinds = [*kinds[:2], [], [rules_in(*each) for each in excludes]]
            own = [rules_in(f"{folder}/{name}", folder) for name in IGNORE_FILES]
            nearer = [[rules, *kind] if rules.patterns else kind for rules, kind in zip(own, kinds, strict=False)]
            self._rules[folder] = [*nearer, kinds[3]]
        return self._rules[folder]


_SIGHTS: dict[Program, type[Sight]] = {
    Program.RG: _Ripgrep,
    Program.GREP: _Grep,
    Program.UGREP: _Ugrep,
    Program.GIT: Sight,
}


def sight_of(search: Search, top: str, cwd: str, environment: Mapping[str, str]) -> Sight:
    given = (part for path in search.paths for part in path.split("/"))
    if any(_is_named(part, glob) for part in given for glob in search.values("--exclude-dir")):
        raise PassThrough("a folder is both given and left out")
    return _SIGHTS[search.program](search, top, cwd, environment)


def _is_named(name: str, glob: str) -> bool:
    """Match a file name against a grep filter that is a plain name or `*ending`.

    Any other glob raises PassThrough, since grep applies it differently to a file that it finds and to one that it is
    given.
    """
    if not _NAME_OR_ENDING.fullmatch(glob) or glob == ".":
        raise PassThrough("a glob is not understood")
    return name.endswith(glob[1:]) if glob[0] == "*" else name == glob
