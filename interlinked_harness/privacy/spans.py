"""The types that describe the privacy scanner's findings."""

from typing import NamedTuple

from msgspec import Struct

from interlinked_harness.core.config.scanner import Label


class Span(NamedTuple):
    start: int
    end: int
    label: Label
    score: float = 1.0
    by_rule: bool = False


class Scanned(Struct, frozen=True):
    """The result of running a model on one text."""

    spans: list[Span]
    length: int  # how many characters it read, from the start of the text


class CannotScan(Exception):
    """The privacy scan could not be done. The message quotes nothing from the scanned text."""
