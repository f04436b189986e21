"""The passwords and tokens of team servers, which are kept in the user's config and not in any project.

    {"servers": {"rediss://redis.example.com:6380": {"username": "ann", "password": "..."}}}

Each stands under its server's URL, so it is sent to that server only, whatever a project's files name.
"""

from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct


class Credentials(Struct, frozen=True, omit_defaults=True):
    username: str = ""
    password: str = ""
    access_token: str = ""


class CredentialsFile(Struct):
    servers: dict[str, Credentials] = {}

    def __post_init__(self) -> None:
        for key in self.servers:
            if "://" not in key or address_of(key).startswith(":"):
                raise ValueError("each key under `servers` must be a server's URL, with its scheme")

    def for_server(self, url: str) -> Credentials:
        key = self.key_for(url)
        return Credentials() if key is None else self.servers[key]

    def key_for(self, url: str) -> str | None:
        """Return the key under which this server's credentials stand, however the person has spelled its URL."""
        address = address_of(url)
        return next((key for key in self.servers if address_of(key) == address), None)


def address_of(url: str) -> str:
    """Return what identifies a server: its URL without a login or options. Raises ValueError if it is malformed."""
    parts = urlsplit(url.strip())
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}"


def login_in(url: str) -> Credentials:
    """Return the user name and password in a URL, or neither if it has no password."""
    parts = urlsplit(url.strip())
    if not parts.password:
        return Credentials()
    return Credentials(unquote(parts.username or ""), unquote(parts.password))


def with_login(url: str, stored: Credentials) -> str:
    """Add a stored login to a URL, unless that has a password of its own or names another user."""
    parts = urlsplit(url)
    named = unquote(parts.username or "")
    if parts.password or not stored.password or (named and stored.username not in ("", named)):
        return url
    login = f"{quote(named or stored.username, safe='')}:{quote(stored.password, safe='')}"
    return parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()


def without_login(url: str) -> str:
    parts = urlsplit(url.strip())
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
