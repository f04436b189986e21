"""Turn text into trigrams, in the same way for files and for patterns."""

BITS = 18
# Its low byte is zero, so the product of four bytes depends on the first three alone.
MULTIPLIER = 0x9E3779B1 << 8 & 0xFFFFFFFF


class PassThrough(Exception):
    """The search cannot be narrowed, and must run as it was written."""


def folded(content: bytes) -> bytes:
    """Fold case, so that letters come out the same if any search program, with any flags, treats them as equal."""
    if content.isascii():
        return content.lower()
    return content.decode(errors="surrogateescape").upper().casefold().encode(errors="surrogateescape")


def slot_of(trigram: bytes) -> int:
    """Hash a trigram to its slot in the index. A collision only adds candidate files."""
    return (int.from_bytes(trigram, "little") * MULTIPLIER & 0xFFFFFFFF) >> (32 - BITS)
