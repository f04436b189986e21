"""Parses times as people type them."""

import time
from datetime import datetime

import click

from interlinked_harness.core.config.policy import seconds_in


class Moment(click.ParamType[float]):
    """A span such as `30m`, counted back or ahead from now, or a date and time."""

    name = "time"

    def __init__(self, *, ahead: bool = False) -> None:
        self._sign = 1 if ahead else -1

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if (seconds := seconds_in(str(value))) is not None:
            return time.time() + self._sign * seconds
        try:
            return datetime.fromisoformat(str(value).strip().upper()).timestamp()
        except (ValueError, OverflowError):
            self.fail(
                f"{value!r} is neither a duration such as 30m, 2h or 1d, nor a time such as 2026-03-01T14:30",
                param,
                ctx,
            )
