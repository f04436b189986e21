"""Tells which changes could alter the result of a test."""

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import is_test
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


def changed_since(position: int, session: Session) -> list[Change]:
    """Return the net changes to code since a position in the timeline, ignoring those to comments or layout alone."""
    later = (each for each in session.changes if each.id > position)
    return [each for each in net_changes(later) if is_code(each.path, session) and not _is_only_layout(each, session)]


def _is_only_layout(change: Change, session: Session) -> bool:
    if not (change.before.is_file and change.after.is_file):
        return False
    try:
        return is_same_code(change.path, session.text(change.before), session.text(change.after))
    except CannotRead:
        return False
