"""Find the citation keys in a Pandoc Markdown document."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator

from interlinked_harness.gates.citations import latex
from interlinked_harness.gates.citations.markdown_blocks import prose_of

_NEXT_BLOCK = r"\n|[ \t>]*+(?:(?:[-+*:~]|\(?(?:\d++|[A-Za-z\#]|[ivx]++)[.)]|\#++)[ \t]|\||\[\^)"
_IN_PARAGRAPH = rf"\n(?!{_NEXT_BLOCK})"
_TOKEN = re.compile(
    rf"""(?P<escape>\\[^A-Za-z\n])
    | (?P<ticks>`+)
    | (?P<raw><!--|<(?:pre|script|style)\b|\\begin\{{(?:verbatim|Verbatim|lstlisting|minted|comment)\}})
    | \\begin\{{(?P<math>(?:equation|align|gather|multline|eqnarray)\*?)\}}
        (?:[^\\\n]|\\(?!begin\{{(?P=math)|end\{{(?P=math))|\n(?!\n))*+\\end
    | \\verb\*?(?P<bar>[^A-Za-z\s])[^\n]{{0,999}}?(?P=bar)
    | \$\$(?:[^$\n]|\n(?!\n))++\$\$
    | \$(?!\s)(?:\\.|(?!\ \|\ )[^$\\\n]|{_IN_PARAGRAPH})++(?<!\s)\$(?!\d)
    | <[A-Za-z][\w+.-]*+[:@][^\s<>]*+>
    | <[A-Za-z][\w-]*+(?:\s++[\w:-]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?)++\s*+/?>
    | \]\((?:[^()\s]|\([^()\s]*+\)|\ (?![@"-]))*+(?:\ +"[^"\n]*+")?\)
    | ^\ {{0,3}}\[(?![@^])[^]\n@]++\]:\ *+\S++(?:\ ++["'(][^\n]*)?\ *$
    | \b(?:https?|ftp)://[^\s<>\[\]()`;]*+
    | (?<![^\W_])(?<![^.]\.)@(?:\{{(?P<braced>(?:[^{{}}\s]|\{{[^{{}}\s]*+\}})++)\}}
        | (?P<key>\w(?:\w|[:.\#$%&+?<>~/-](?=\w)|[:/](?=/))*+))""",
    re.X | re.M,
)
_CROSS_REFERENCE = re.compile(
    r"(?:fig|tbl|sec|eq|lst)[-:]|(?:thm|lem|cor|prp|cnj|def|exm|exr|sol|rem|alg|tip|nte|wrn|imp|cau)-", re.I
)
_EXAMPLE = re.compile(r"(?:\A|\n\n)(?: *\(@[\w-]*\) [^\n]*\n?(?: [^\n]*\n?)*+)++")
_LABEL = re.compile(r"^ *\(@([\w-]+)\) ", re.M)
_BLOCK_END = re.compile(rf"\n(?={_NEXT_BLOCK})")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d[a-z]?$")
_DEFINED = re.compile(r"(?:[{ ]#|\blabel: *[\"']?)([\w:-]+)")


def cited_in(text: str) -> Iterator[tuple[str, int]]:
    """Yield each cited key, with its line number."""
    prose = _Prose(prose_of(text))
    line_ends = [found.start() for found in re.finditer("\n", prose.text)]
    examples = {label for block in _EXAMPLE.findall(prose.text) for label in _LABEL.findall(block)}
    labels = set(_DEFINED.findall(text))
    for key, start in (*prose.citations(), *latex.cited_by_commands(prose.without_code())):
        is_example = key in examples and prose.text[start - 1] != "["
        # `@sol-2019` is an author and a year, unless the draft has a solution of that name.
        is_cross_reference = _CROSS_REFERENCE.match(key) and (key in labels or not _YEAR.search(key))
        if not (is_example or is_cross_reference):
            yield key, bisect.bisect_left(line_ends, start) + 1


class _Prose:
    def __init__(self, text: str) -> None:
        self.text = text
        self._code: list[tuple[int, int]] = []
        self._block_ends = [found.start() for found in _BLOCK_END.finditer(text)] + [len(text)]
        self._tick_runs: dict[int, list[int]] = defaultdict(list)
        for run in re.finditer("`+", text):
            self._tick_runs[len(run[0])].append(run.start())
        self._unclosed: set[str] = set()

    def citations(self) -> Iterator[tuple[str, int]]:
        position = 0
        while token := _TOKEN.search(self.text, position):
            position = token.end()
            if key := token["key"] or token["braced"]:
                yield key, token.start()
            elif token["ticks"] or token["raw"] or token["bar"]:
                position = self._after_code_span(token) if token["ticks"] else self._after_raw(token)
                self._code.append((token.start(), position))

    def without_code(self) -> str:
        """Return the text with code spans and raw blocks blanked out. Call `citations` first, since that finds them."""
        parts, position = list[str](), 0
        for start, end in self._code:
            parts += (self.text[position:start], " " * (end - start))
            position = end
        return "".join((*parts, self.text[position:]))

    def _after_code_span(self, opener: re.Match[str]) -> int:
        """Return the offset just after the code span that `opener` starts.

        If a run of backticks has no closing run, pandoc drops one backtick and tries again, and so do we.
        """
        start, end = opener.span()
        limit = self._block_ends[bisect.bisect_left(self._block_ends, end)]
        for length in range(end - start, 0, -1):
            runs = self._tick_runs.get(length, ())
            if (at := bisect.bisect(runs, end)) < len(runs) and runs[at] < limit:
                return runs[at] + length
        return end

    def _after_raw(self, opener: re.Match[str]) -> int:
        if not (kind := opener["raw"]) or kind in self._unclosed:
            return opener.end()
        closer = "-->" if kind == "<!--" else kind.replace("<", "</").replace("begin", "end")
        if (closing := self.text.find(closer, opener.end())) < 0:
            self._unclosed.add(kind)
        return max(closing, opener.end())
