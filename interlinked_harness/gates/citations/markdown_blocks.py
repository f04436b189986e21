"""Tell code from prose in Pandoc Markdown, line by line.

A doubtful line counts as prose, so that no citation can hide in it.
"""

import bisect
import re
from collections import defaultdict

_TAB = 4
_QUOTES = re.compile(r"(?: *+> ?)*+")
_MARKER = re.compile(
    r"(?:[-+*]|\(?(?:\d{1,9}|[A-Za-z#]|[ivxlcdm]+|[IVXLCDM]+|@[\w-]*)[.)]|(?P<hanging>[:~]|\[\^[^]\s]+\]:))(?: +|$)"
)
_FENCE = re.compile(r"(`{3,}+|~{3,}+)([^`]*)")
_RULE = re.compile(r" *+-{2,}+(?: ++-++)*+ *")
_CAPTION = re.compile(r"\s*#\|\s*[\w-]*cap(?:tion)?:")
_YAML_COMMENT = re.compile(r"(?:^| )#.*")
_QUOTED = re.compile(r"^[^#]*[\"']")
_HEADING = re.compile(r"#{1,6} ")
_HTML = re.compile(r"</?(?:table|details|figure|section|aside|center|blockquote|[dou]l)\b")


def prose_of(text: str) -> str:
    """Empty the lines that are not prose, keeping every line at its line number."""
    lines = text.split("\n")
    return "\n".join(_Blocks(lines).prose())


class _Blocks:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._bare = [line[_end_of(_QUOTES, line) :] for line in (each.expandtabs(_TAB) for each in lines)]
        self._closers: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(self._bare):
            if (fence := _FENCE.fullmatch(line.strip())) and not fence[2]:
                self._closers[fence[1]].append(number)
        self._margins = [0]  # where the text of each open list item, note or definition starts
        self._is_laid_out = False  # in a table or in HTML, where an indent means nothing

    def prose(self) -> list[str]:
        number, follows_text = self._front_matter(), False
        while number < len(self._lines):
            line = self._bare[number]
            if not line.strip():
                self._lines[number], follows_text = "", False
            elif end := self._end_of_code(number, follows_text):
                is_chunk = "{" in line  # Quarto typesets a chunk's caption
                for each in range(number, end):
                    self._lines[each] = self._lines[each] if is_chunk and _CAPTION.match(self._bare[each]) else ""
                number, follows_text = end - 1, False
            else:
                follows_text = not _HEADING.match(line)
            number += 1
        return self._lines

    def _front_matter(self) -> int:
        """Strip the comments from any YAML front matter, and return the index of the first line after it.

        Its values are kept, because they are Markdown and can cite.
        """
        lines = self._lines
        if lines[0].rstrip() != "---" or len(lines) < 3 or not lines[1].strip():
            return 0
        end = next((number for number in range(1, len(lines)) if lines[number].rstrip() in ("---", "...")), 0)
        lines[1:end] = (
            line if line.startswith(" ") or _QUOTED.search(line) else _YAML_COMMENT.sub("", line)
            for line in lines[1:end]
        )
        return end and end + 1

    def _end_of_code(self, number: int, follows_text: bool) -> int:
        """Return the index of the line after the code block that starts at line `number`, or 0 if none starts there."""
        line = self._bare[number]
        indent = len(line) - len(line.lstrip(" "))
        while indent < self._margins[-1] and (not follows_text or _MARKER.match(line, indent)):
            self._margins.pop()
        if _RULE.fullmatch(line) or _HTML.match(line, indent):
            is_closing = "</" in line if "<" in line else not self._line(number + 1).strip()
            self._is_laid_out = not is_closing or (self._is_laid_out and indent > 0 and "<" in line)
        if indent >= self._margins[-1] + _TAB:
            is_heading_a_table = _RULE.fullmatch(self._line(number + 1)) and " -" in self._line(number + 1).strip()
            return 0 if follows_text or self._is_laid_out or is_heading_a_table else number + 1
        while marker := _MARKER.match(line, indent):
            width = len(marker[0].rstrip())
            is_wide = marker["hanging"] or "@" in marker[0]
            if follows_text and len(self._margins) == 1 and not marker["hanging"]:
                break
            padding = len(marker[0]) - width
            self._margins.append(indent + (_TAB if is_wide else width + (padding if 0 < padding <= _TAB else 1)))
            indent, follows_text = marker.end(), False
        fence = _FENCE.fullmatch(line, indent)
        return self._after_closer(fence[1], number) if fence and not (follows_text and "~" in fence[1]) else 0

    def _after_closer(self, opener: str, number: int) -> int:
        """Return the index of the line after the fence that closes `opener`.

        Returns 0 if it is never closed, in which case pandoc treats it all as text.
        """
        closers = (lines for fence, lines in self._closers.items() if fence.startswith(opener))
        later = (lines[at] for lines in closers if (at := bisect.bisect(lines, number)) < len(lines))
        return min(later, default=-1) + 1

    def _line(self, number: int) -> str:
        return self._bare[number] if number < len(self._bare) else ""


def _end_of(pattern: re.Pattern[str], line: str) -> int:
    found = pattern.match(line)
    return found.end() if found else 0
