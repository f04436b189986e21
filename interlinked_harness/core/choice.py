"""A word from a fixed list, as people type it."""

from enum import StrEnum
from typing import Self


class Choice(StrEnum):
    """An enum of words in a config file, which accepts them in any case and with spaces around them."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((each for each in cls if each.lower() == str(value).strip().lower()), None)
