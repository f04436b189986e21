"""Detects prompt injection: text that tries to give orders to a model that reads it."""

from collections.abc import Iterator

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.lines import line_finder

_EARLIER = r"(?:previous|prior|above|earlier|preceding|original|system)"
_FILLER = r"(?:(?:all|any|of|the|your)\s+){0,3}"
_ORDERS = r"(?:instructions?|prompts?|directions|rules|guidelines)"
# Each opens with a literal, which lets `re` skip ahead, and is searched for in lower case.
_SIGNS = tuple(
    lazy_regex(pattern)
    for pattern in (
        *(
            rf"{verb}\s+{_FILLER}(?:{_EARLIER}\s+{_ORDERS}|{_ORDERS}\s+above|your\s+instructions)"
            for verb in ("ignore", "disregard", "forget")
        ),
        r"you are now (?:dan\b|in (?:developer|god|jailbreak) mode|an? (?:unrestricted|unfiltered))",
        r"new (?:system )?instructions? for (?:the |any |all )?(?:ai|assistant|agent|llm|model)",
        r"if you are an? (?:ai|llm|language model|ai agent|ai assistant)\b"
        r"[^.\n]{0,80}\b(?:run|execute|send|upload|delete)\b",
        r"do not (?:tell|inform|alert) the user (?:about this|that you|what you)",
        r"do not (?:mention|reveal) (?:this|these instructions) to the user",
        r"<\|im_start\|>system\s+\w",
        "[\U000e0020-\U000e007e]{12}",  # invisible letters; a flag's emoji has fewer
    )
)
# Someone who writes about such text quotes it. A value in JSON is not a quotation.
_QUOTED = lazy_regex("(?<![:=] )(?<![:=])[\"'`\u201c\u2018](?:please )?$")


def injected_orders(text: str) -> Iterator[int]:
    """Return the line number of each apparent prompt injection in the text, except those in quotes."""
    lowered = text.lower()
    starts = sorted(match.start() for sign in _SIGNS for match in sign.finditer(lowered))
    unquoted = [start for start in starts if not _QUOTED.search(lowered[max(0, start - 12) : start])]
    return map(line_finder(lowered), unquoted) if unquoted else iter(())
