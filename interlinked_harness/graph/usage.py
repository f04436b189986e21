"""Work out how a file uses what it imports.

This goes by words, so a mention in a comment or a string counts as a use.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import structs

from interlinked_harness.graph.outline import WHOLE, Import, Taken

CHAIN = re.compile(rb"[\w$\x80-\xff]++(?:\.[\w$\x80-\xff]++)*+")

_UNPACKING = re.compile(rb"(?:const|let|var) *\{([^{}]{0,2000}+)\} *= *([\w$]++)(?![.(\[])")
_UNPACKED = re.compile(rb"(?:^|,)\s*+([\w$]+)")
_LONGEST_CHAIN = 12


def with_members(imports: list[Import], text: str, spans: Iterable[tuple[int, int]]) -> tuple[Import, ...]:
    """Fill in which members of each imported name the file uses.

    `spans` are the byte ranges in which the names are bound, which do not count as uses.
    """
    bound = {each.local.partition(".")[0].encode() for one in imports for each in one.taken if each.local}
    if not bound:
        return tuple(imports)
    source = bytearray(text.encode(errors="replace"))
    for start, end in spans:
        source[start:end] = b" " * (end - start)
    members: dict[str, set[str]] = defaultdict(set)
    for chain in set(CHAIN.findall(bytes(source))).union(chain for chain, _ in unpacked_in(bytes(source))):
        if chain.partition(b".")[0] in bound:
            parts = [*chain.decode(errors="replace").split(".")[:_LONGEST_CHAIN], WHOLE]
            for length in range(1, len(parts)):
                members[".".join(parts[:length])].add(parts[length])

    def used(taken: Taken) -> Taken:
        found = members.get(taken.local)
        if not found and taken.local.partition(".")[0] in members:  # `import a.b` binds `a` too
            found = {WHOLE}
        return structs.replace(taken, members=tuple(sorted(found))) if found else taken

    return tuple(structs.replace(each, taken=tuple(map(used, each.taken))) for each in imports)


def unpacked_in(source: bytes) -> Iterator[tuple[bytes, int]]:
    """Yield the members that destructuring uses: `const { b } = a` gives `a.b`, with the offset of the `a`."""
    for match in _UNPACKING.finditer(source):
        yield from ((match[2] + b"." + name, match.start(2)) for name in _UNPACKED.findall(match[1]))
