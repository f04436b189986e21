"""How text becomes trigrams, the same way for files and for patterns."""

BITS = 18
# Its low byte is zero, so the product of four bytes depends on the first three alone.
MULTIPLIER = 0x9E3779B1 << 8 & 0xFFFFFFFF


class PassThrough(Exception):
    """The search must run as it was written."""


def folded(content: bytes) -> bytes:
    """Letters that any search program takes for the same, whatever its flags, come out the same."""
    if content.isascii():
        return content.lower()
    return content.decode(errors="surrogateescape").upper().casefold().encode(errors="surrogateescape")


def slot_of(trigram: bytes) -> int:
    """Trigrams that share a slot only make for more candidates."""
    return (int.from_bytes(trigram, "little") * MULTIPLIER & 0xFFFFFFFF) >> (32 - BITS)
