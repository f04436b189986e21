"""Installs and removes the skill with which an agent checks its own work against a project's gates."""

import contextlib
import hashlib
from collections.abc import Collection, Iterator
from pathlib import Path

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import folders_up, read_text, replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import Manifest
from interlinked_harness.core.syntax.json_text import JsonText
from interlinked_harness.install import packing

NAME = "interlinked-gates"
_SKILLS = {provider.name: provider.skill for provider in PROVIDERS.values() if provider.skill}
FILES = {client: f"{skill.folder}/{NAME}{skill.suffix}/SKILL.md" for client, skill in _SKILLS.items()}
# The agent that must be told not to load the others' copies. The manifest has room to record only one.
DENY_CLIENT = next((client for client, skill in _SKILLS.items() if skill.deny_file), "")
DENY_FILE = _SKILLS[DENY_CLIENT].deny_file if DENY_CLIENT else ""

_DENY = ("permission", "skill", NAME)


def copy_for(client: str) -> str:
    """Return the text of the skill, with the names of this agent's tools in it."""
    skill = _SKILLS[client]
    template = Path(__file__).with_name("skill.md").read_text()
    return template.format(
        name=NAME + skill.suffix, to_search=skill.to_search, to_run=skill.to_run, to_edit=skill.to_edit
    )


def keep_only(clients: Collection[str], project: Project, record: Manifest) -> Iterator[str]:
    """Give these agents the skill and take it from the others. Yields what the person has yet to do.

    A copy that is not as we wrote it is the person's, and is kept.
    """
    for client, name in FILES.items():
        path, text = project.root / name, _plain_text(project.root / name)
        is_ours = not text or text == copy_for(client) or _digest(text) == record.skills.get(name)
        if client in clients and is_ours and not _leaves_the_project(path, project):
            _write(project, name, copy_for(client), record)
        elif client in clients:
            yield f"{name} is not our file, so it is kept. To get ours, move it away and run: interlinked enable"
        elif name in record.skills and is_ours:
            _remove(project, name, record)
    try:
        _set_deny(project, record, is_wanted=DENY_CLIENT in clients)
    except ValueError as error:
        yield f'{DENY_FILE} cannot be changed: {error}. It should set permission.skill.{NAME} to "deny".'


def is_denied(project: Project) -> bool:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        settings = JsonText(read_text(project.root / DENY_FILE), allows_comments=True).value
        return bool(settings["permission"]["skill"][NAME] == "deny")
    return False


def _set_deny(project: Project, record: Manifest, *, is_wanted: bool) -> None:
    path = project.root / DENY_FILE
    if is_wanted and is_denied(project):
        return
    if not is_wanted and not (record.deny_depth and is_denied(project)):  # there is no entry of ours to remove
        return
    if _leaves_the_project(path, project):
        raise ValueError("it is reached through a symlink that git tracks")
    text = path.read_bytes().decode() if path.exists() else ""
    document = JsonText(text if text.strip() else "{}\n", allows_comments=True)
    if is_wanted:
        record.deny_depth = _add_deny(document)
    else:
        _remove_deny(document, record.deny_depth)
        record.deny_depth = 0
    if not path.exists():
        _write(project, DENY_FILE, document.text, record)
    elif DENY_FILE in record.skills and not document.value.keys() - {"$schema"}:  # OpenCode adds that by itself
        _remove(project, DENY_FILE, record)
    else:
        replace_file(path, document.text.encode())


def _add_deny(document: JsonText) -> int:
    """Add the deny entry to the settings. Returns the depth of the outermost key that had to be added."""
    container = document.value
    for depth, key in enumerate(_DENY):
        if not isinstance(container, dict):
            break
        if key not in container:
            value: object = "deny"
            for inner in reversed(_DENY[depth + 1 :]):
                value = {inner: value}
            document.append(_DENY[:depth], value, key=key)
            return depth + 1
        container = container[key]
    raise ValueError("it has a setting of its own there")


def _remove_deny(document: JsonText, depth: int) -> None:
    document.remove(_DENY)
    if depth <= 2 and not document.value["permission"]["skill"]:
        document.remove(_DENY[:2])
    if depth == 1 and not document.value["permission"]:
        document.remove(_DENY[:1])


def _write(project: Project, name: str, text: str, record: Manifest) -> None:
    path = project.root / name
    missing = (folder for folder in path.parents if not folder.exists())
    record.skill_folders = sorted({*record.skill_folders, *(str(each.relative_to(project.root)) for each in missing)})
    if _plain_text(path) != text:
        replace_file(path, text.encode(), 0o644)
        record.skills[name] = _digest(text)


def _remove(project: Project, name: str, record: Manifest) -> None:
    (project.root / name).unlink(missing_ok=True)
    packing.remove_ignore_file((project.root / name).with_name(packing.NPM_IGNORE))
    del record.skills[name]
    for folder in sorted(record.skill_folders, reverse=True):
        with contextlib.suppress(OSError):
            (project.root / folder).rmdir()


def _leaves_the_project(path: Path, project: Project) -> bool:
    """Return True if a symlink that git may track takes the path out of the project.

    A clone could bring a link that leads anywhere.
    """
    steps = list(folders_up(path, project.root))[:-1]
    leaves = not path.resolve().is_relative_to(project.root)
    return leaves and any(each.is_symlink() and git.may_be_tracked(each) for each in steps)


def _plain_text(path: Path) -> str:
    return read_text(path).replace("\r\n", "\n")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
