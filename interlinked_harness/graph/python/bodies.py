"""Extract the parts of a Python module that a type checker can see from outside it."""

import re

from interlinked_harness.core.syntax.source import captures

# Attributes, globals, generators and abstract methods; and ignores, which mypy judges for the whole module at once.
_SEEN_OUTSIDE = re.compile(
    rb"\b(?:self|cls)\.\w+ *[:=,][^\n(]{0,200}(?<==)|\b(?:as|for) (?:self|cls)\."
    rb"|\b(?:global|yield|import|pass|NotImplementedError)\b|\n *\.\.\.|^\.\.\.|# *(?:type|mypy):"
)


def surface_of(text: str) -> list[bytes]:
    """Return a module's source in pieces, without the function bodies that cannot affect other modules."""
    source, pieces, position = text.encode(errors="replace"), [], 0
    for body in captures("python", "(function_definition body: (_) @body)", text):
        line_end = source.find(b"\n", body.end_byte)
        end = len(source) if line_end < 0 else line_end
        if body.start_byte >= position and not (body.has_error or _SEEN_OUTSIDE.search(source, body.start_byte, end)):
            pieces.append(source[position : body.start_byte])
            position = end
    return [*pieces, source[position:]]
