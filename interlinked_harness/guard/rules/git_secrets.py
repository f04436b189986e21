"""Credentials on their way into git's history, or from there to a remote."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.project.files import decoded, is_within
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.guard.credential_files import (
    credentials_to_keep_out_of_git,
    has_credentials,
    holds_credentials,
    is_private_key,
    small_text,
)
from interlinked_harness.guard.rule import Call, Rule, losing
from interlinked_harness.guard.rules.secret_writes import is_committed, is_fixture
from interlinked_harness.guard.secret_values import own_values_in
from interlinked_harness.shell.scope import absolute

_COMMIT = "-m --message -F --file -C -c --author --date --fixup --squash"
_PATCH = ("-p", "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--diff-filter=AM", "--no-prefix")
_MOST_FILES = 500
_MOST_COMMITS = 100
_MOST_BYTES = 4 << 20

_Texts = Iterator[tuple[str, str]]  # each a file's name and the text that is new in it


def _added(call: Call) -> str | None:
    """Describe a credential that `git add` would stage, or return None.

    The description is empty if the command itself names the file of credentials.
    """
    options, paths = call.options, call.options.operands
    is_forced = options.has("-f", "--force", "--add")
    if options.has("-n", "--dry-run"):
        return None
    if is_forced and any(map(holds_credentials, paths)):
        return ""
    if copied := _copied_credentials(call):
        return copied
    listers = [each for each in call.command.upstream() if each.program == "git"]
    if UNKNOWN in "".join(paths) and any(each.args[:1] in (("ls-files",), ("status",)) for each in listers):
        paths = [Word(".")]
    if UNKNOWN in "".join(paths) or not (paths or options.has("-A", "--all", "-u", "--update")):
        return None
    paths = [each for each in paths if call.situation.tree_of(call.situation.real(absolute(each, call.command.cwd)))]
    found = _first_credential(call, _changes(call, *paths), may_be_in_head=True)
    if found or options.has("-u", "--update"):
        return found
    return _first_credential(call, _untracked(call, paths, even_ignored=is_forced), may_be_in_head=True)


def _copied_credentials(call: Call) -> str | None:
    """Describe a file of credentials that this same call copies to where it is then added."""
    situation = call.situation
    added = [situation.real(absolute(name, call.command.cwd)) for name in call.options.operands[:_MOST_FILES]]
    if not added and call.options.has("-A", "--all"):
        added = [situation.root]
    for write in situation.effects.writes[:_MOST_FILES]:
        if not (write.origin and holds_credentials(write.origin)):
            continue
        path = situation.real(write.path)
        if not any(is_within(path, each) for each in added) or not situation.tree_of(path):
            continue
        is_secret = is_private_key(write.origin) or has_credentials(small_text(write.origin, situation.pace))
        if is_secret and (call.options.has("-f", "--force") or not _git(call, "check-ignore", "--", path)):
            return f"{situation.name_of(path)} is a copy of {os.path.basename(write.origin)}"
    return None


def _committed(call: Call) -> str | None:
    if call.options.has("--dry-run"):
        return None
    cached = () if call.options.has("-a", "--all") or call.options.operands else ("--cached",)
    return _first_credential(call, _changes(call, options=cached), may_be_in_head=True)


def _pushed(call: Call) -> str | None:
    if call.options.has("-n", "--dry-run", "-d", "--delete") or not _has_commits(call):
        return None
    log = _git(call, "log", f"--max-count={_MOST_COMMITS}", "--format=", *_PATCH, "HEAD", "--not", "--remotes", "--")
    return _first_credential(call, _new_lines(log), may_be_in_head=False)


def _changes(call: Call, *paths: str, options: tuple[str, ...] = ()) -> _Texts:
    if _has_commits(call):
        yield from _new_lines(_git(call, "diff-index", *_PATCH, *options, "HEAD", "--", *paths))
    elif options:
        yield from _new_lines(_git(call, "diff", *_PATCH, *options))


def _untracked(call: Call, paths: list[Word], *, even_ignored: bool) -> _Texts:
    effects = call.situation.effects
    changed = [*(each.path for each in effects.writes), *(each.path for each in effects.deletes)]
    names = _git(call, "ls-files", "-z", "--others", "--exclude-standard", "--", *paths).split(b"\0")
    if even_ignored or any(path.endswith("/.gitignore") for path in changed):
        ignored = _git(
            call, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", *paths
        )
        names += (each for each in ignored.split(b"\0") if even_ignored or not _is_only_extended(call))
    for name in islice(map(os.fsdecode, filter(None, names)), _MOST_FILES):
        if not _is_about_to_be_ignored(name, call):
            yield name, small_text(absolute(name, call.command.cwd), call.situation.pace)


def _is_only_extended(call: Call) -> bool:
    """Whether the call only appends to `.gitignore`, so that what is ignored now stays so."""
    effects = call.situation.effects
    is_deleted = any(each.path.endswith("/.gitignore") for each in effects.deletes)
    writes = (each for each in effects.writes if each.path.endswith("/.gitignore"))
    return not is_deleted and all(each.mode == "append" and "!" not in each.text for each in writes)


def _is_about_to_be_ignored(name: str, call: Call) -> bool:
    writes = (each for each in call.situation.effects.writes if each.path.endswith("/.gitignore"))
    patterns = (line.strip("/ ") for each in writes if each.mode != "edit" for line in each.text.split("\n"))
    return not call.options.has("-f", "--force") and any(fnmatch(os.path.basename(name), each) for each in patterns)


def _new_lines(patch: bytes) -> _Texts:
    for section in decoded(patch[:_MOST_BYTES]).split("\n+++ ")[1:]:
        name, *lines = section.split("\n")
        yield name.strip(), "\n".join(line[1:] for line in lines if line.startswith("+"))


def _first_credential(call: Call, texts: _Texts, *, may_be_in_head: bool) -> str | None:
    situation = call.situation
    for name, text in texts:
        situation.pace.scan(2 * len(text))
        found = {value: f"the value of {key}" for key, value in credentials_to_keep_out_of_git(name, text)}
        found |= {each.value: f"a credential ({each.kind})" for each in find_secrets(text)}
        path = situation.real(absolute(name, call.command.cwd))
        found |= {value: f"the value of {key}" for value, key in own_values_in(text, path, situation).items()}
        for value, what in islice(found.items(), 8):
            if not is_fixture(path, situation) and not (
                may_be_in_head and is_committed(value, call.command.cwd, situation)
            ):
                return f"{name} has {what}"
    return None


def _has_commits(call: Call) -> bool:
    return bool(_git(call, "rev-parse", "--verify", "--quiet", "HEAD"))


def _git(call: Call, *arguments: str) -> bytes:
    return call.situation.git_beside(call.command, *arguments) or b""


CATEGORY = "git-operations"
RULES = (
    Rule(
        id="builtin-git-add-credentials",
        action=Action.ASK,
        severity="high",
        when=(
            losing("git add", "git stage", loss=_added),
            losing("git update-index", loss=lambda call: _added(call) if call.options.has("--add") else None),
            losing("git commit", loss=_committed, valued=_COMMIT),
            losing("git push", loss=_pushed, valued="-o --push-option"),
        ),
        reason="This puts a credential into git's history or pushes it to a remote, where it is hard to remove.",
        instead="Keep the value in a file that git ignores, and commit a template without it: `git add .env.example`.",
        matches=("git add -f .env", "git add --force server.key", "cp server.key deploy && git add deploy"),
        ignores=("git add -f dist/index.js .env.example", "git add -A && git commit -m Fix && git push"),
    ),
)
