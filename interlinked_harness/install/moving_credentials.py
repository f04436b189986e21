"""Finds the team server's credentials in a project's config files, and moves them into the user's config."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from interlinked_harness.core.config.credentials import (
    Credentials,
    CredentialsFile,
    address_of,
    login_in,
    without_login,
)
from interlinked_harness.core.config.editing import editing, put
from interlinked_harness.core.config.layers import BadConfig, Document, read_document
from interlinked_harness.core.config.server import checked_url, read_server_file, server_files
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import git
from interlinked_harness.core.project.locations import Project, credentials_file
from interlinked_harness.core.syntax.package_json import table

_TOKEN = "access_token"


@dataclass(frozen=True)
class Exposed:
    """A config file of the project that holds credentials."""

    file: Path
    urls: dict[tuple[str, ...], str]  # every server that it names, by the keys under which each stands
    token: str
    is_tracked: bool

    @property
    def has_password(self) -> bool:
        return any(login_in(url).password for url in self.urls.values())

    @property
    def can_move(self) -> bool:
        """Return whether the credentials can be moved automatically.

        A file that git tracks belongs to the whole team. And a token with no server URL beside it cannot be filed
        safely, since it would be sent to whichever server a commit names.
        """
        return not self.is_tracked and bool(self.urls)


def find_exposed(project: Project) -> Iterator[Exposed]:
    for file in server_files(project):
        try:
            document = read_document(file)
        except BadConfig:  # it is missing, or is reported as a problem of the config
            continue
        token = document.get(_TOKEN)
        token = token.strip() if isinstance(token, str) else ""
        urls = _urls_in(document)
        if token or any(login_in(url).password for url in urls.values()):
            yield Exposed(file, urls, token, git.may_be_tracked(file))


def move_credentials(project: Project) -> None:
    """Move what can be moved. Raises Refused if that would replace other credentials for the same server."""
    for exposed in find_exposed(project):
        if not exposed.can_move:
            continue
        try:
            _store(exposed)  # first, so that a failure in between loses nothing
        except BadConfig as error:
            raise Refused(str(error)) from error
        with editing(exposed.file) as document:
            for keys, url in exposed.urls.items():
                if login_in(url).password:
                    document.replace(keys, without_login(url))
            while _TOKEN in document.value:  # a key may stand twice
                document.remove([_TOKEN])


def _store(exposed: Exposed) -> None:
    home = credentials_file()
    stored = read_server_file(home, CredentialsFile)
    home.parent.mkdir(0o700, parents=True, exist_ok=True)
    if home.exists():
        home.chmod(0o600)
    with editing(home) as document:
        for url in exposed.urls.values():
            server = stored.key_for(url) or address_of(url)
            login = login_in(url)
            found = Credentials(login.username, login.password, exposed.token)
            for name, value in msgspec.to_builtins(found).items():
                if table(document.value, "servers", server).get(name) not in (None, "", value):
                    raise Refused(f"{home} has another {name} for {address_of(url)}. Delete the one that is wrong")
                put(document, ("servers", server, name), value)


def _urls_in(document: Document) -> dict[tuple[str, ...], str]:
    places: list[tuple[str, ...]] = [(), *(("servers", name) for name in table(document, "servers"))]
    urls = {}
    for place in places:
        url = table(document, *place).get("server_url")
        if isinstance(url, str):
            with contextlib.suppress(BadConfig):  # in a malformed URL there is no telling what the password is
                urls[(*place, "server_url")] = checked_url(url.strip(), is_personal=True)
    return urls
