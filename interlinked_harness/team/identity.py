"""Identify this developer, this clone, and the repository that it is a clone of."""

import contextlib
import getpass
import hashlib
import os
import secrets
from dataclasses import dataclass

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.locations import Project, user_state_dir

_REMOTE = lazy_regex(r"(?:\w+://)?(?:[^/@]*@)?([^/:]*)(?::\d+(?=/))?[:/]*(.*?)(?:\.git)?/*")


@dataclass(frozen=True)
class Identity:
    name: str
    developer: str  # the same for each clone that has this account and these names
    clone: str
    by_history: str  # empty if the first commit is not at hand, as in a shallow clone
    by_remote: str


def identify(project: Project, server: TeamServer) -> Identity:
    def ask(*arguments: str) -> str:
        return assuming(b"", git.ask, project.root, *arguments).decode(errors="replace").strip()

    project.make_state()
    account, name = _account(), server.name or ask("config", "user.name") or getpass.getuser()
    scope = (ask("rev-parse", "--show-prefix"), server.workspace_key, server.project_key)
    roots = (ask("rev-list", "--max-parents=0", "--first-parent", each, "--") for each in ("origin/HEAD", "HEAD"))
    first = "" if ask("rev-parse", "--is-shallow-repository") == "true" else next(filter(None, roots), "")
    remote = _REMOTE.fullmatch(url) if (url := ask("remote", "get-url", "origin")) else None
    clone = _digest(account, str(project.root))
    by_remote = _digest(remote[1].lower(), remote[2].lower(), *scope) if remote else clone
    developer = _digest(account, name, ask("config", "user.email"))
    return Identity(name, developer, clone, first and _digest(first, *scope), by_remote)


def _account() -> str:
    """Return this user account's random id, creating it on first use.

    It is needed because names and paths are not unique in a large team.
    """
    file = user_state_dir() / "account"
    if not file.exists():
        staged = file.with_name(f"account.{secrets.token_hex(8)}")
        staged.write_text(secrets.token_hex(16))
        with contextlib.suppress(FileExistsError):
            os.link(staged, file)
        staged.unlink()
    return read_text(file)


def _digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:20]
