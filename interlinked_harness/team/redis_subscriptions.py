"""Keep a Redis connection subscribed to one main channel, and to the channel of each followed file."""

from typing import Any


class Subscriptions:
    def __init__(self, pubsub: Any, file_prefix: str) -> None:
        self._pubsub, self._file_prefix = pubsub, file_prefix
        self._main = ""
        self._files: set[str] = set()
        self._unconfirmed: list[list[str]] = []  # the files of each request, oldest first

    def change_to(self, main: str, files: set[str]) -> None:
        """Subscribe to what is new before leaving what is old, so that there is no moment with neither."""
        left = [self._file_prefix + name for name in self._files - files]
        if main != self._main:
            self._pubsub.subscribe(main)
            if self._main:
                left.append(self._main)
        if added := list(files - self._files):
            self._pubsub.subscribe(*(self._file_prefix + name for name in added))
            self._unconfirmed.append(added)
        if left:
            self._pubsub.unsubscribe(*left)
        self._main, self._files = main, files

    def confirmed_by(self, channel: str) -> list[str]:
        """Return the files of the request that this channel's confirmation completes, or none if more are to come."""
        if self._unconfirmed and channel == self._file_prefix + self._unconfirmed[0][-1]:
            return self._unconfirmed.pop(0)
        return []
