"""Work out a project's team server from `config.json`, `config.local.json`, the credentials and the environment."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qs, urlsplit

import msgspec
from msgspec import Struct

from interlinked_harness.core.config.layers import BadConfig, read_document
from interlinked_harness.core.config.salvage import without_nulls
from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.project import git
from interlinked_harness.core.project.locations import Project, credentials_file
from interlinked_harness.core.text import one_line

_S = TypeVar("_S", bound=Struct)


class _Shared(Struct):
    server_url: str | None = None
    default_workspace_key: str | None = None
    default_project: str | None = None


class _Server(Struct):
    server_url: str | None = None
    workspace_id: str | None = None


class _Local(_Server):
    servers: dict[str, _Server] = {}
    active_server: str | None = None
    access_token: str | None = None
    agent_name: str | None = None
    sync_mode: str | None = None


def server_files(project: Project) -> tuple[Path, Path]:
    return project.folder / "config.json", project.folder / "config.local.json"


def team_server(project: Project, environment: Mapping[str, str] = os.environ) -> TeamServer | None:
    """Return the project's team server, or None if it has none. Raises BadConfig if the settings are not valid."""

    def chosen(names: str, *otherwise: str | None) -> str:
        """Return the first value that is set: of the variables `INTERLINKED_<name>`, and then of `otherwise`."""
        values = (*(environment.get(f"INTERLINKED_{name}") for name in names.split()), *otherwise)
        return next((value.strip() for value in values if value and value.strip()), "")

    shared_file, local_file = server_files(project)
    shared, local = read_server_file(shared_file, _Shared), read_server_file(local_file, _Local)
    active = local.servers.get(local.active_server or "production", _Server())
    url = chosen("SERVER_URL", active.server_url, local.server_url, shared.server_url)
    if not url or chosen("SYNC_MODE", local.sync_mode).lower() == "local":
        return None
    from interlinked_harness.core.config.credentials import CredentialsFile, with_login

    in_local = chosen("", active.server_url, local.server_url)
    is_personal = bool(chosen("SERVER_URL") or (in_local and not git.may_be_tracked(local_file)))
    token = chosen("ACCESS_TOKEN TOKEN", local.access_token)
    url = checked_url(url, is_personal=is_personal)
    stored = read_server_file(credentials_file(), CredentialsFile).for_server(url)
    own_token = chosen("", token if is_personal else "", stored.access_token)
    return TeamServer(
        url=with_login(url, stored),
        token=own_token,
        withholds_token=bool(token) and not own_token,
        workspace_id=chosen("WORKSPACE_ID", active.workspace_id, local.workspace_id),
        workspace_key=chosen("", shared.default_workspace_key, "main"),
        project_key=chosen("", shared.default_project, "main"),
        name=chosen("AGENT_NAME AGENT", local.agent_name),
    )


def checked_url(url: str, *, is_personal: bool) -> str:
    """Validate and normalise a server URL. Raises BadConfig if it is not acceptable.

    Only a personal URL may have `ssl_` options, since they can name a client certificate, which is a credential too.
    """
    from interlinked_harness.core.config import redis_url

    schemes = ("http", "https", *redis_url.SCHEMES)
    try:
        parts = urlsplit(url)
        is_redis = parts.scheme in redis_url.SCHEMES  # it may name several hosts, which are checked below
        is_valid = is_redis or (parts.scheme in schemes and parts.hostname and parts.port != 0)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise BadConfig(f"server_url must be a URL that starts with one of {', '.join(f'{s}://' for s in schemes)}")
    if "@" in parts.path + parts.query + parts.fragment:
        raise BadConfig("server_url has a password with a character that must be percent-encoded")
    if is_redis:
        try:
            redis_url.parse_redis_url(url)
        except ValueError as error:
            raise BadConfig(f"server_url {error}") from error
    if unsupported := sorted(key for key in parse_qs(parts.query) if not (is_personal and key.startswith("ssl_"))):
        advice = "put a database number in the URL's path, and `ssl_` options only in config.local.json"
        raise BadConfig(f"server_url cannot have the option {one_line(unsupported[0], 40)}: {advice}")
    return parts.geturl().rstrip("/")


def read_server_file(path: Path, shape: type[_S]) -> _S:
    """Read one of the files that name a server. Raises BadConfig.

    Any bad value makes the whole file unusable, since skipping one could mean connecting to the wrong server.
    """
    try:
        return msgspec.convert(without_nulls(read_document(path)) if os.path.lexists(path) else {}, shape)
    except (BadConfig, msgspec.ValidationError, RecursionError) as error:
        raise BadConfig(f"{path}: {error}") from error
