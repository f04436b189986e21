"""Runs a check on the project as it is and, if that finds anything, as it was before the edit."""

import hashlib
import os
import tempfile
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.catalog import check_for
from interlinked_harness.checks.comparison import Comparison
from interlinked_harness.checks.environments import shell
from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.findings import Checked, CheckRequest, Outcome
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.merging import with_what_a_merge_broke
from interlinked_harness.checks.suppression import BadSuppressions
from interlinked_harness.checks.usable_baselines import CONFLICT, LARGEST_FILE
from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, regular_size
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt

_ATTEMPTS = 2


def run_check(request: CheckRequest, project: Project, scratch: Path) -> Outcome:
    """Run a check on those of its files that are not too large to read."""
    huge = [path for path in request.files if (assuming(0, regular_size, path) or 0) > LARGEST_FILE]
    if not huge:
        return _run_check(request, project, scratch)
    cause = f"{os.path.basename(huge[0])} is larger than {LARGEST_FILE >> 20} MB"
    others = {path: each for path, each in request.files.items() if path not in huge}
    outcome = _run_check(structs.replace(request, files=others), project, scratch) if others else None
    return structs.replace(outcome, gap=cause) if isinstance(outcome, Checked) else NotChecked(excerpt(cause))


def _run_check(request: CheckRequest, project: Project, scratch: Path) -> Outcome:
    """Run a check and compare its findings. If a file changes during the run, the run is repeated once."""
    check = check_for(request)

    def compare(asked: CheckRequest) -> Outcome:
        with tempfile.TemporaryDirectory(dir=scratch) as private:
            return Comparison(check, asked, project, Path(private)).outcome(_inspection(asked, project, Path(private)))

    try:
        # A formatter in another hook may rewrite a file while we look at it.
        for _ in range(_ATTEMPTS):
            contents = _digests(request)
            if any(map(_is_in_conflict, request.files)):
                return NotChecked("a file is still in conflict; it is checked once that is resolved")
            outcome = compare(request)
            if request.merge_sides and isinstance(outcome, Checked):
                outcome = with_what_a_merge_broke(outcome, check, request, compare)
            if _digests(request) == contents:
                return outcome
    except CannotCheck as error:
        return NotChecked(excerpt(str(error)), error.obstacle)
    except (BadSuppressions, CannotRead, OSError) as error:
        return NotChecked(excerpt(str(error)))
    return NotChecked("the file kept changing while it was being checked")


def _inspection(request: CheckRequest, project: Project, scratch: Path) -> Inspection:
    tree, folder = Path(request.tree), Path(request.folder)
    tool_cache = project.caches / hashlib.sha256(f"{request.check} {folder}".encode()).hexdigest()[:16]
    tool_cache.mkdir(parents=True, exist_ok=True)
    tool_cache.touch()  # one that goes unused is deleted
    return Inspection(
        view="",
        tree=tree,
        folder=folder,
        files=tuple(Path(path) for path in request.files if os.path.isfile(path)),
        gone=tuple(Path(path) for path in request.files if not os.path.isfile(path)),
        installation=Installation(project, tree, folder, request.shell or shell.own()),
        cache=tool_cache,
        scratch=scratch,
        timeout_s=request.timeout_s,
        command=request.command,
        tuning=request.tuning,
        background=request.background,
        is_after_merge=bool(request.merge_sides),
        may_be_provisional=request.may_be_provisional,
        follows_users=not (request.earlier_configs or request.installed_since_ns),
    )


def _digests(request: CheckRequest) -> list[int]:
    return [hash(read_text(path)) for path in request.files]


def _is_in_conflict(path: str) -> bool:
    if not CONFLICT.search(read_text(path).encode()) or not (checkout := git.checkout_of(path)):
        return False
    # Git writes the markers first, and its index after them.
    is_merging = os.path.exists(f"{git.git_dir(checkout)}/index.lock")
    return is_merging or bool(git.ask(checkout, "ls-files", "--unmerged", "--", f":(literal){path}"))
