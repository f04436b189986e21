"""What the privacy scanner finds."""

from typing import NamedTuple

from msgspec import Struct

from interlinked_harness.core.choice import Choice


class Label(Choice):
    ACCOUNT_NUMBER = "account_number"
    ADDRESS = "private_address"
    DATE = "private_date"
    EMAIL = "private_email"
    PERSON = "private_person"
    PHONE = "private_phone"
    URL = "private_url"
    SECRET = "secret"


class Span(NamedTuple):
    start: int
    end: int
    label: Label
    score: float = 1.0
    by_rule: bool = False


class Scanned(Struct, frozen=True):
    """A model's look at one text."""

    spans: list[Span]
    length: int  # of the start that it has read


class CannotScan(Exception):
    """Its message quotes nothing of the text."""
