"""Parse the arguments of `rg`, `grep -r` and `git grep`. A search with an option not listed here is not narrowed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from interlinked_harness.search.command_line import Word
from interlinked_harness.search.patterns import Syntax, query_for
from interlinked_harness.search.query import EVERY_FILE, Query, either
from interlinked_harness.search.trigrams import PassThrough


class Program(Enum):
    RG = auto()
    GREP = auto()
    UGREP = auto()  # what Claude Code runs for `grep`
    GIT = auto()


_FLAGS = (
    "-i --ignore-case -w --word-regexp -n --line-number -l --files-with-matches -o --only-matching -q --quiet -H "
    "-F --fixed-strings -P "
)
_VALUED = "-e -A -B -C -m --after-context --before-context --context --max-count "
_GREP_FLAGS = _FLAGS + "-E --extended-regexp -G --basic-regexp --perl-regexp -h -I -r --recursive --color "
_GREP = (
    _GREP_FLAGS + "-x --line-regexp -s --no-messages --with-filename --no-filename",
    _VALUED + "--regexp --include --exclude --exclude-dir",
)
# For each program, the options without a value and those with one.
_OPTIONS = {
    Program.RG: (
        _FLAGS + "-x --line-regexp -S --smart-case -s --case-sensitive -N --no-line-number -c --count --count-matches "
        "--with-filename -I --no-filename --heading --no-heading --column --vimgrep --trim --no-messages --pcre2 -U "
        "--multiline --multiline-dotall --hidden -. --no-ignore --no-config --max-columns-preview -p --pretty",
        _VALUED + "--regexp -g --glob -t --type -T --type-not -M --max-columns --color --sort -r --replace",
    ),
    Program.GREP: _GREP,
    Program.UGREP: _GREP,
    Program.GIT: (_GREP_FLAGS + "-c --count --name-only --full-name --no-color --heading --break -p -W", _VALUED),
}
_SYNTAXES = {
    Syntax.FIXED: ("-F", "--fixed-strings"),
    Syntax.BASIC: ("-G", "--basic-regexp"),
    Syntax.EXTENDED: ("-E", "--extended-regexp"),
    Syntax.PERL: ("-P", "--perl-regexp", "--pcre2"),
}


@dataclass(slots=True)
class Search:
    program: Program
    options: list[tuple[str, str]]
    patterns: list[str]
    paths: list[str]
    kept: list[str]  # its arguments as they were written, without the paths
    has_dashes: bool = False

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]

    def query(self) -> Query:
        """Build the index query for the search's patterns. Raises PassThrough if it would admit every file.

        If the regex syntax is in doubt, as when git's config may set it, the query admits a file that any of them
        would.
        """
        usual = {Program.RG: [Syntax.PERL], Program.GIT: list(Syntax)}.get(self.program, [Syntax.BASIC])
        syntaxes = [syntax for syntax, names in _SYNTAXES.items() if self.has(*names)] or usual
        query = either(query_for(pattern, syntax) for pattern in self.patterns for syntax in syntaxes)
        if query == EVERY_FILE:
            raise PassThrough("the pattern must contain three fixed characters in a row")
        return query


def search_by(program: Program, arguments: Sequence[Word]) -> Search:
    """Parse a search program's arguments. Raises PassThrough unless they are understood as a search of a folder."""
    search, operands, remaining = Search(program, [], [], [], []), list[tuple[int, str]](), iter(arguments)
    after_dashes = 0
    for word in remaining:
        search.kept.append(word.written)
        if search.has_dashes or not word.value.startswith("-"):
            operands.append((len(search.kept) - 1, word.value))
            after_dashes += search.has_dashes
        elif word.value == "--":
            search.has_dashes = True
        elif operands and program is Program.GIT:
            raise PassThrough("git takes no option after its pattern")
        else:
            search.options += _options_in(word.value, remaining, search)
    search.patterns = search.values("-e", "--regexp")
    if operands and not search.patterns:
        search.patterns = [operands.pop(0)[1]]
    if not search.patterns or (program in (Program.GREP, Program.UGREP) and not search.has("-r", "--recursive")):
        raise PassThrough("it is not a search of a folder")
    if program is Program.GIT and len(operands) != after_dashes:
        raise PassThrough("an operand may be a revision")
    places = dict(operands)
    search.paths, search.kept = list(places.values()), [each for at, each in enumerate(search.kept) if at not in places]
    return search


def _options_in(text: str, remaining: Iterator[Word], search: Search) -> Iterator[tuple[str, str]]:
    flags, valued = (each.split() for each in _OPTIONS[search.program])
    name, equals, attached = text.partition("=")
    is_long = text.startswith("--")
    spelled = [(name, attached)] if is_long else [(f"-{text[at]}", text[at + 1 :]) for at in range(1, len(text))]
    for name, rest in spelled or [("-", "")]:
        if name in valued:
            value = rest
            if not (equals if is_long else rest) and (following := next(remaining, None)):
                search.kept.append(following.written)
                value = following.value
            if not value or (not is_long and rest.startswith("=")):
                break
            yield name, value
            return
        if name not in flags:
            break
        yield name, ""
    else:
        return
    raise PassThrough(f"the option {name} is not understood")
