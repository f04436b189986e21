"""Read the URL of a team's Redis, which may name one server, several nodes of a cluster, or Sentinels.

    redis://host:6379/0
    redis://first:7000,second:7000
    redis+sentinel://first:26379,second:26379/service/0

Each scheme has a form with `rediss`, for TLS.
"""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

SCHEMES = ("redis", "rediss", "redis+sentinel", "rediss+sentinel")

_SERVER_PORT, _SENTINEL_PORT = 6379, 26379

Address = tuple[str, int]


class RedisUrl(NamedTuple):
    addresses: list[Address]
    service: str  # the name by which Sentinels know the primary; empty without them
    of_first: str  # an ordinary URL of the first address, with the credentials, the database and the TLS options


def parse_redis_url(url: str) -> RedisUrl:
    """Split a URL into its parts. Raises ValueError, with a cause that quotes nothing of the URL."""
    parts = urlsplit(url)
    scheme, _, uses_sentinels = parts.scheme.partition("+")
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, path = "", parts.path
    if uses_sentinels:
        service, _, database = path.strip("/").partition("/")
        if not service or (database and not database.isdecimal()):
            raise ValueError("must end with the Sentinel master name, as in /mymaster or /mymaster/0")
        path = f"/{database}"
    default_port = _SENTINEL_PORT if uses_sentinels else _SERVER_PORT
    addresses = [_address(each, default_port) for each in hosts.split(",")]
    first = parts._replace(scheme=scheme, netloc=credentials + at + hosts.partition(",")[0], path=path)
    return RedisUrl(addresses, unquote(service), first.geturl())


def _address(text: str, default_port: int) -> Address:
    try:
        parts = urlsplit(f"//{text}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host, port = None, None
    if not host or port == 0 or " " in host:
        raise ValueError("must name each server as host or host:port, separated by commas without spaces")
    return unquote(host), port or default_port
