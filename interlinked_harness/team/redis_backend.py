"""The backend for Redis or Valkey: one server, a cluster, or a primary that Sentinels watch.

Normally every clone is told of every reservation, so traffic grows with the square of the number of clones. Once the
repository is crowded, a clone subscribes only to the files that it follows, each of which has its own channel.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import redis
from msgspec import Struct
from redis.exceptions import AskError, ReadOnlyError

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.team import redis_scripts
from interlinked_harness.team.backend import Forgotten, Listing, Unreachable
from interlinked_harness.team.identity import Identity
from interlinked_harness.team.redis_primaries import Primaries
from interlinked_harness.team.redis_subscriptions import Subscriptions
from interlinked_harness.team.values import LEASE_S, GuardEvent, Lease

MOST_EVENTS = 10_000
CROWD = 25  # a repository is crowded when more clones than this have reserved a file within a lease's lifetime

_REMEMBERED_S = 90 * 86_400
_NEW_RULES = b"rules"
_IDLE_S = 1.0
_REFOLLOW_S = 0.25  # well under the time that a model takes between reading a file and editing it
# After any of these, another server may have taken this one's place. A `MovedError` is an `AskError` too.
_SIGNS_OF_FAILOVER = (redis.ConnectionError, redis.TimeoutError, ReadOnlyError, AskError)


class _Leases(Struct):
    now: float
    leases: dict[str, str]


class RedisBackend:
    def __init__(
        self,
        server: TeamServer,
        identity: Identity,
        lease_s: float = LEASE_S,
        followed: Callable[[], set[str]] | None = None,
    ) -> None:
        """Connect. `followed` gives the files to hear of in a crowded repository; without it, all are listed."""
        self._identity, self._lease_ms, self._followed = identity, int(lease_s * 1000), followed
        self._is_crowded = False
        self._fault = ""  # why this connection must be replaced
        with self._reaching(), contextlib.ExitStack() as on_failure:
            self._primaries = Primaries(server.url)
            on_failure.callback(self._primaries.close)
            self._alias = f"interlinked:remote:{identity.by_remote}"
            self._alias_redis: Any = self._primaries.holding(self._alias)
            self._prefix = self._find_prefix()
            self._redis: Any = self._primaries.holding(self._key("rules"))
            on_failure.pop_all()
        # Channels are shared by all of a server's databases, so the name includes the database's number.
        self._news = self._key(f"news:{self._primaries.database}")
        self._rules_news = f"{self._news}:rules"
        self._reserve = self._redis.register_script(redis_scripts.RESERVE)
        self._release = self._redis.register_script(redis_scripts.RELEASE)
        self._send = self._redis.register_script(redis_scripts.SEND)

    def reserve(self, names: Sequence[str], agent: str) -> list[Lease]:
        holder = f"{self._identity.developer} {self._identity.name} ({agent})"
        keys = [self._key("leases"), self._key("busy")]
        with self._reaching():
            refusal = self._reserve(keys, [self._news, self._identity.clone, self._lease_ms, holder, *names])
            return self._others(msgspec.json.decode(refusal, type=_Leases)) if refusal else []

    def release(self, names: Sequence[str]) -> None:
        with self._reaching():
            self._release([self._key("leases")], [self._news, self._identity.clone, *names])

    def listing(self) -> Listing:
        with self._reaching():
            if self._primaries.has_failed_over():
                raise Unreachable("the Sentinels have chosen another primary, so the harness is reconnecting")
            if self._find_prefix() != self._prefix:
                raise Unreachable("a full clone has registered this repository, so the harness is reconnecting")
            self._count_the_crowd()
            found = self._read_leases(self._followed_files())
            held = {name: value for name, value in found.leases.items() if value}
            ended = {name for name, value in held.items() if int(value.partition(" ")[0]) <= found.now}
            if ended:  # with an empty clone id, the script removes only expired leases
                self._release([self._key("leases")], [self._news, "", *ended])
            others = [each for each in self._others(_Leases(found.now, held)) if each.pattern not in ended]
            own = held.keys() - ended - {each.pattern for each in others}
            return Listing(others, own, self._redis.get(self._key("rules")), self._is_crowded)

    def changes(self) -> Iterator[list[Lease] | None]:
        with self._reaching(), self._redis.pubsub() as pubsub:
            subscriptions = Subscriptions(pubsub, file_prefix=f"{self._news}:file:")
            self._count_the_crowd()
            due_at = 0.0
            while not self._fault:
                if time.monotonic() >= due_at:
                    files = self._followed_files()
                    subscriptions.change_to(self._news if files is None else self._rules_news, files or set())
                    due_at = time.monotonic() + _REFOLLOW_S
                message = pubsub.get_message(timeout=_REFOLLOW_S if self._is_crowded else _IDLE_S)
                yield self._change_in(message, subscriptions) if message else []
        raise Unreachable(self._fault)

    def send(self, series: str, events: Mapping[int, GuardEvent], after: int = 0) -> None:
        numbered = (part for number, event in events.items() for part in (number, msgspec.json.encode(event)))
        keys = [self._key("events"), self._key(f"sent:{series}")]
        with self._reaching():
            stored_through = self._send(keys, [MOST_EVENTS, _REMEMBERED_S, after, *numbered])
        if stored_through is not None:
            raise Forgotten(stored_through)

    def stored_through(self, series: str) -> int:
        with self._reaching():
            return int(self._redis.get(self._key(f"sent:{series}")) or 0)

    def recent_events(self, most: int) -> list[GuardEvent]:
        with self._reaching():
            entries = self._redis.xrevrange(self._key("events"), count=most)
            return [msgspec.json.decode(fields[b"event"], type=GuardEvent) for _, fields in entries]

    def publish_rules(self, rules: bytes) -> None:
        with self._reaching():
            together = self._redis.pipeline().set(self._key("rules"), rules)
            together.publish(self._news, _NEW_RULES).publish(self._rules_news, _NEW_RULES).execute()

    def close(self) -> None:
        self._primaries.close()

    def _find_prefix(self) -> str:
        """Return the prefix of this repository's keys, which is derived from its first commit.

        A shallow clone lacks that commit, so it looks the prefix up by its remote's name. That alias cannot share the
        repository's hash tag, which is what it is read to learn, so in a cluster it may be on another shard.
        """
        known = self._identity.by_history
        if known:
            self._alias_redis.set(self._alias, known, ex=_REMEMBERED_S)
        else:
            known = (self._alias_redis.get(self._alias) or b"").decode() or self._identity.by_remote
        return f"interlinked:{{{known}}}"

    def _key(self, name: str) -> str:
        return f"{self._prefix}:{name}"

    def _count_the_crowd(self) -> None:
        self._is_crowded = self._followed is not None and self._redis.zcard(self._key("busy")) > CROWD

    def _followed_files(self) -> set[str] | None:
        """Return the files whose reservations this clone hears of, or None for all of them."""
        return self._followed() if self._followed and self._is_crowded else None

    def _read_leases(self, names: Collection[str] | None) -> _Leases:
        """Read the leases on these files, or with None on all. A file that is free gets an empty value."""
        asked = self._redis.pipeline().time()
        if names is None:
            (seconds, microseconds), fields = asked.hgetall(self._key("leases")).execute()
            found = {name.decode(): value.decode() for name, value in fields.items()}
        elif names:
            (seconds, microseconds), values = asked.hmget(self._key("leases"), list(names)).execute()
            found = {name: (value or b"").decode() for name, value in zip(names, values, strict=True)}
        else:
            return _Leases(0, {})
        return _Leases(seconds * 1000 + microseconds / 1000, found)

    def _change_in(self, message: Mapping[str, Any], subscriptions: Subscriptions) -> list[Lease] | None:
        """Return the leases that a message changes, or None if it calls for a new listing."""
        if message["type"] == "message":
            if message["data"] == _NEW_RULES:
                return None
            return self._others(msgspec.json.decode(message["data"], type=_Leases))
        if message["type"] != "subscribe":
            return []
        channel = message["channel"].decode()
        if channel in (self._news, self._rules_news):
            return None
        # A file is looked up only once its subscription holds, so that no change falls between the two.
        return self._others(self._read_leases(subscriptions.confirmed_by(channel)))

    def _others(self, told: _Leases) -> list[Lease]:
        """Convert the server's leases, keeping only those of other clones.

        Each ends as long from now as the server says, so the two clocks need not agree.
        """
        found = []
        for name, value in told.leases.items():
            ends, clone, developer, holder = (value or "0   ").split(" ", 3)
            until = time.time() + (int(ends) - told.now) / 1000 if value else 0
            if clone != self._identity.clone:
                found.append(Lease(name, holder, until, is_mine=developer == self._identity.developer))
        return found

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        """Turn any failure into Unreachable. One that may mean a failover also ends `changes`, in its own thread."""
        try:
            yield
        except (redis.RedisError, OSError, ValueError, KeyError, TypeError, msgspec.DecodeError) as error:
            cause = str(error)
            if isinstance(error, AskError):
                cause = f"another node of the cluster has this repository now: {error}"
            if isinstance(error, _SIGNS_OF_FAILOVER):
                self._fault = cause
            raise Unreachable(cause) from error
