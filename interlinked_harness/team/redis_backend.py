"""The backend for Redis or Valkey. Whatever must be atomic is a Lua script, and uses the server's clock."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import redis
from msgspec import Struct
from redis.backoff import NoBackoff
from redis.retry import Retry

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.team.backend import TIMEOUT_S, Listing, Unreachable
from interlinked_harness.team.identity import Identity
from interlinked_harness.team.values import LEASE_S, GuardEvent, Lease

MOST_EVENTS = 10_000

_REMEMBERED_S = 90 * 86_400
_NEW_RULES = b"rules"
# A lease is a field of one hash, with the value "<end in ms> <clone> <developer> <holder>".
_PRELUDE = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function lease(name)
  local value = redis.call('HGET', KEYS[1], name)
  local ends, clone = string.match(value or '', '^(%d+) (%S+)')
  return value, ends and tonumber(ends) > now and clone
end
"""
# ARGV: the channel, the clone, then each script's own.
_RESERVE = """
local taken, value = {}, string.format('%d %s %s', now + ARGV[3], ARGV[2], ARGV[4])
for i = 5, #ARGV do
  local other, clone = lease(ARGV[i])
  if clone and clone ~= ARGV[2] then taken[ARGV[i]] = other end
end
if next(taken) then return cjson.encode({now = now, leases = taken}) end
for i = 5, #ARGV do
  redis.call('HSET', KEYS[1], ARGV[i], value)
  taken[ARGV[i]] = value
end
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
redis.call('PUBLISH', ARGV[1], cjson.encode({now = now, leases = taken}))
"""
_RELEASE = """
local freed = {}
for i = 3, #ARGV do
  local value, clone = lease(ARGV[i])
  if value and (not clone or clone == ARGV[2]) then redis.call('HDEL', KEYS[1], ARGV[i]) end
  if clone == ARGV[2] then freed[ARGV[i]] = '' end
end
if next(freed) then redis.call('PUBLISH', ARGV[1], cjson.encode({now = now, leases = freed})) end
"""
# An event is stored only if its number is higher than any that its sender has stored.
_SEND = """
local last = tonumber(redis.call('GET', KEYS[2]) or 0)
for i = 3, #ARGV, 2 do
  if tonumber(ARGV[i]) > last then
    redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[1], '*', 'event', ARGV[i + 1])
    redis.call('SET', KEYS[2], ARGV[i], 'EX', ARGV[2])
  end
end
"""


class _Leases(Struct):
    now: float
    leases: dict[str, str]


class RedisBackend:
    def __init__(self, server: TeamServer, identity: Identity, lease_s: float = LEASE_S) -> None:
        self._identity, self._lease_ms = identity, int(lease_s * 1000)
        with _reaching():
            self._redis: Any = redis.Redis.from_url(
                server.url, socket_timeout=TIMEOUT_S, socket_connect_timeout=TIMEOUT_S, retry=Retry(NoBackoff(), 0)
            )
            self._reserve, self._release = (
                self._redis.register_script(_PRELUDE + each) for each in (_RESERVE, _RELEASE)
            )
            self._send = self._redis.register_script(_SEND)
            self._prefix = self._find_prefix()

    def reserve(self, names: Sequence[str], agent: str) -> list[Lease]:
        holder = f"{self._identity.developer} {self._identity.name} ({agent})"
        with _reaching():
            refusal = self._reserve([self._key("leases")], [*self._common(), self._lease_ms, holder, *names])
            return self._others(msgspec.json.decode(refusal, type=_Leases)) if refusal else []

    def release(self, names: Sequence[str]) -> None:
        with _reaching():
            self._release([self._key("leases")], [*self._common(), *names])

    def listing(self) -> Listing:
        with _reaching():
            if self._find_prefix() != self._prefix:
                raise Unreachable("a full clone has made this repository known, so the link starts anew")
            asked = self._redis.pipeline().time().hgetall(self._key("leases")).get(self._key("rules"))
            (seconds, microseconds), fields, rules = asked.execute()
            every = _Leases(seconds * 1000 + microseconds / 1000, {k.decode(): v.decode() for k, v in fields.items()})
            ended = {name for name, value in every.leases.items() if int(value.partition(" ")[0]) <= every.now}
            if ended:  # as nobody, who can remove only what has ended
                self._release([self._key("leases")], [self._key("news"), "", *ended])
            others = [each for each in self._others(every) if each.pattern not in ended]
            return Listing(others, every.leases.keys() - ended - {each.pattern for each in others}, rules)

    def changes(self) -> Iterator[list[Lease] | None]:
        with _reaching(), self._redis.pubsub() as news:
            news.subscribe(self._key("news"))
            while True:
                message = news.get_message(timeout=1.0)
                if message and (message["type"] == "subscribe" or message["data"] == _NEW_RULES):
                    yield None
                else:
                    yield self._others(msgspec.json.decode(message["data"], type=_Leases)) if message else []

    def send(self, series: str, events: Mapping[int, GuardEvent]) -> None:
        numbered = (part for number, event in events.items() for part in (number, msgspec.json.encode(event)))
        with _reaching():
            self._send([self._key("events"), self._key(f"sent:{series}")], [MOST_EVENTS, _REMEMBERED_S, *numbered])

    def recent_events(self, most: int) -> list[GuardEvent]:
        with _reaching():
            entries = self._redis.xrevrange(self._key("events"), count=most)
            return [msgspec.json.decode(fields[b"event"], type=GuardEvent) for _, fields in entries]

    def publish_rules(self, rules: bytes) -> None:
        with _reaching():
            self._redis.pipeline().set(self._key("rules"), rules).publish(self._key("news"), _NEW_RULES).execute()

    def close(self) -> None:
        self._redis.close()

    def _find_prefix(self) -> str:
        """Return the prefix of this repository's keys, which is derived from its first commit.

        A shallow clone lacks that commit, so it looks the prefix up by its remote's name.
        """
        identity, alias = self._identity, f"interlinked:remote:{self._identity.by_remote}"
        if identity.by_history:
            self._redis.set(alias, identity.by_history, ex=_REMEMBERED_S)
        known = identity.by_history or (self._redis.get(alias) or b"").decode() or identity.by_remote
        return f"interlinked:{{{known}}}"

    def _key(self, name: str) -> str:
        """Return the full name of a key, or of the `news` channel.

        Channels are shared by all of a server's databases, so the channel's name includes the database number.
        """
        if name == "news":
            database = self._redis.connection_pool.connection_kwargs.get("db", 0)
            return f"{self._prefix}:{name}:{database}"
        return f"{self._prefix}:{name}"

    def _common(self) -> tuple[str, str]:
        return self._key("news"), self._identity.clone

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
def _reaching() -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, OSError, ValueError, KeyError, TypeError, msgspec.DecodeError) as error:
        raise Unreachable(str(error)) from error
