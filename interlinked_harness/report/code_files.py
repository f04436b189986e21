"""Tells which changes could alter the result of a test."""

import os

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import is_test, profile_of
from interlinked_harness.guard.credential_files import holds_credentials
from interlinked_harness.report.session import Session
from interlinked_harness.report.weakening.syntax import is_same_code
from interlinked_harness.timeline.steps import net_changes
from interlinked_harness.timeline.values import Change

_NOT_CODE = lazy_regex(
    r"(?i)\.(?:md|mdx|rst|adoc|png|jpe?g|gif|svg|ico|webp|pdf|log|patch|diff|orig|bak)$"
    r"|^(?:docs?/.*)?(?!requirements|constraints|cmakelists)[^/]*\.txt$"
    r"|(?:^|/)(?:readme|license|licence|changelog|changes|authors|notice|codeowners)[^/.]*$"
    r"|(?:^|/)\.(?:git\w+|editorconfig|mailmap|dockerignore|pre-commit-config\.yaml|gitlab-ci\.yml)(?:/|$)"
    r"|(?:^|/)\.(?:vscode|idea|changeset|husky|circleci)/"
    r"|(?:^|/)(?:coverage|junit|test-results)[^/]*\.(?:xml|json)$"
)
_AGENTS_FOLDERS = tuple(f"{each.setup.project_file.partition('/')[0]}/" for each in PROVIDERS.values())


def is_code(path: str, session: Session) -> bool:
    """Return whether changing this file could alter a test's result.

    That is any file except documents, pictures, output and what git ignores. A document among the tests does count,
    since it may be a fixture.
    """
    return path not in session.ignored and session.is_in_project(path) and is_named_like_code(session.name_of(path))


def is_named_like_code(name: str) -> bool:
    """The part of `is_code` that needs only a file's path within the project."""
    if name.startswith(_AGENTS_FOLDERS):
        return False
    return not _NOT_CODE.search(name) or (is_test(name) and "/" in name and not name.lower().endswith("readme.md"))


def may_change_results(change: Change, session: Session) -> bool:
    """Return whether a change makes the test runs before it out of date.

    Besides code, that is an ignored source or env file that the call named, such as `local_settings.py`. Ignored files
    that a call does not name are taken to be generated.
    """
    if change.path not in session.ignored:
        return is_code(change.path, session)
    is_loaded = profile_of(change.path) is not None or holds_credentials(change.path)
    steps = (session.history.steps[each.step] for each in session.trails.get(change.path, [change]))
    return is_loaded and any(os.path.basename(change.path) in step.subject for step in steps)


def changed_since(position: int, session: Session) -> list[Change]:
    """Return the net changes to code since a position in the timeline, ignoring those to comments or layout alone."""
    later = (each for each in session.changes if each.id > position)
    relevant = (each for each in net_changes(later) if may_change_results(each, session))
    return [each for each in relevant if not _is_only_layout(each, session)]


def _is_only_layout(change: Change, session: Session) -> bool:
    if not (change.before.is_file and change.after.is_file):
        return False
    try:
        return is_same_code(change.path, session.text(change.before), session.text(change.after))
    except CannotRead:
        return False
