"""Which machine an address names."""

from typing import NamedTuple

from interlinked_harness.core.effects import Command
from interlinked_harness.core.lazy_regex import lazy_regex

_LONGEST_ADDRESS = 4096
_URL = lazy_regex(r"(?:([a-zA-Z][\w+.-]*+)://)?([^/\\?#]*+)([^?#]*+)")
_LOOPBACK = lazy_regex(r"(?:[\w.-]*\.)?localhost\.?|(?:::ffff:)?127(?:\.\d{1,3}){1,3}|0\.0\.0\.0|::1?|ip6-localhost")
_REMOTE_PATH = lazy_regex(r"(?:[^/:@]*+@)?(\[[^]/]++\]|[^/:]++):")
_LOCAL_CONTAINERS = {"docker", "podman", "nerdctl", "docker-compose", "podman-compose"}


class Address(NamedTuple):
    scheme: str
    host: str
    port: str
    path: str


def read_address(text: str) -> Address:
    """Parse a URL, or as little of one as `user@host` or `host:port`."""
    match = _URL.match(text[:_LONGEST_ADDRESS].strip())
    scheme, authority, path = match.groups("") if match else ("", "", "")
    place = authority.rpartition("@")[2]
    if place.startswith("["):
        host, _, port = place[1:].partition("]")
    elif place.count(":") > 1 and place.startswith(":"):
        host, port = place, ""
    else:
        host, _, port = place.partition(":")
    return Address(scheme.lower(), host.lower(), port.lstrip(":"), path)


def host_of_path(operand: str) -> str | None:
    """Return the host in an operand of scp, rsync or git, or None for a local path."""
    if "://" in operand[:32]:
        address = read_address(operand)
        return None if address.scheme == "file" else address.host
    match = _REMOTE_PATH.match(operand[:_LONGEST_ADDRESS])
    return match[1].strip("[]").lower() if match else None


def is_loopback(host: str, command: Command | None = None) -> bool:
    """Tell whether a host is this machine. To a command that runs on a server, `localhost` is that server."""
    if command and command.remote and ("ssh" in command.wrappers or _LOCAL_CONTAINERS.isdisjoint(command.wrappers)):
        return False
    return _LOOPBACK.fullmatch(host[:256]) is not None
