"""Find the Redis server that takes writes to a key: the only one, a shard's primary, or the one that Sentinels name.

All keys of a repository share a hash tag, and so one shard. A plain client of that shard is therefore enough.
`RedisCluster` would fetch every shard's slots and the whole command table each time that a clone reconnects.
"""

import contextlib
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import AskError, MovedError
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from interlinked_harness.core.config.redis_url import Address, parse_redis_url
from interlinked_harness.team.backend import TIMEOUT_S

_MOST_REDIRECTS = 3


class Primaries:
    """The connections to a team's Redis. They do not follow a failover: the link makes new ones after it."""

    def __init__(self, url: str) -> None:
        self._url = parse_redis_url(url)
        self._options: dict[str, Any] = {
            **parse_url(self._url.of_first),  # type: ignore[no-untyped-call]
            "socket_timeout": TIMEOUT_S,
            "socket_connect_timeout": TIMEOUT_S,
            "retry": Retry(NoBackoff(), 0),
        }
        self.database: int = self._options.get("db", 0)
        self._clients: dict[Address, redis.Redis] = {}
        self._starts = list(self._url.addresses)
        if self._url.service:
            self._starts = [self._ask_sentinels()]

    def holding(self, key: str) -> redis.Redis:
        """Return a client of the server that has this key, asking each known address until one answers."""
        for address in self._starts[:-1]:
            try:
                return self._follow_redirects(address, key)
            except (redis.RedisError, OSError):
                self._starts.remove(address)  # so that a silent one is waited for only once
        return self._follow_redirects(self._starts[-1], key)

    def has_failed_over(self) -> bool:
        """Whether the Sentinels now name another primary. The old one may go on taking writes, and not know it."""
        if self._url.service:
            with contextlib.suppress(MasterNotFoundError):  # the primary can do without its Sentinels
                return [self._ask_sentinels()] != self._starts
        return False

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _follow_redirects(self, address: Address, key: str) -> redis.Redis:
        for _ in range(_MOST_REDIRECTS):
            client = self._client(address)
            try:
                client.get(key)
            except MovedError as moved:
                # A node that does not know its own address leaves the host out.
                address = (moved.host or address[0], moved.port)
            except AskError as error:
                raise redis.ConnectionError("the cluster is moving this repository to another shard") from error
            else:
                return client
        raise redis.ConnectionError("the cluster's nodes do not agree which of them has this repository")

    def _client(self, address: Address) -> redis.Redis:
        if address not in self._clients:
            options: dict[str, Any] = {**self._options, "host": address[0], "port": address[1]}
            self._clients[address] = redis.Redis.from_pool(redis.ConnectionPool(**options))
        return self._clients[address]

    def _ask_sentinels(self) -> Address:
        """Ask for the primary's address, with the URL's credentials only if asking without them fails.

        Sentinels often have no password although the primary has one, and they then refuse any that is offered.
        """
        options = {name: value for name, value in self._options.items() if name.startswith(("ssl_", "socket_"))}
        options |= {"ssl": self._url.of_first.startswith("rediss:"), "retry": self._options["retry"]}
        credentials = {name: self._options[name] for name in ("username", "password") if name in self._options}
        if credentials:
            with contextlib.suppress(MasterNotFoundError):
                return self._discover(options)
        return self._discover(options | credentials)

    def _discover(self, options: dict[str, Any]) -> Address:
        """Ask each Sentinel in turn. If none can tell, raise MasterNotFoundError with the last one's cause."""
        cause = ""
        for host, port in self._url.addresses:
            try:
                with redis.Redis(host, port, **options) as sentinel:
                    found: Any = sentinel.execute_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._url.service)
            except (redis.RedisError, OSError) as error:
                cause = str(error)
                continue
            if found:
                return found[0].decode(), int(found[1])
            cause = f"{host}:{port} watches no primary of that name"
        raise MasterNotFoundError(f"no Sentinel gave the address of {self._url.service}: {cause}")
