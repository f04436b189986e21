"""Finds what a merge, rebase or cherry-pick has broken: the findings that none of its sides had."""

from collections.abc import Callable

from msgspec import structs

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.findings import Checked, CheckRequest, Finding, Outcome
from interlinked_harness.checks.inspection import CannotCheck
from interlinked_harness.core.changes.moves import with_origins
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Allowance, is_within
from interlinked_harness.core.syntax.profiles import has_type

_LARGEST_FILE = 4 << 20
_MOST_BYTES = 64 << 20


def with_what_a_merge_broke(
    run: Checked, check: Check, request: CheckRequest, compare: Callable[[CheckRequest], Outcome]
) -> Outcome:
    """Move to `introduced` those of a run's older findings that none of the merged commits had."""
    found, may_predate = run.older, run.may_predate
    if check.uses_graph:  # such a check omits older findings, so present each file as new to get them all
        outcome = compare(structs.replace(request, files=dict.fromkeys(request.files, Baseline())))
        if not isinstance(outcome, Checked):
            return outcome
        found = outcome.introduced
    suspects = {_place(each) for each in found} - {_place(each) for each in run.introduced}
    for side in request.merge_sides:
        if not suspects:
            return run
        outcome = compare(_against(side, check, request))
        if not isinstance(outcome, Checked):
            return outcome
        suspects &= {_place(each) for each in outcome.introduced}
        may_predate = may_predate or outcome.may_predate
    introduced = (*run.introduced, *(each for each in found if _place(each) in suspects))
    older = tuple(each for each in run.older if _place(each) not in suspects)
    return structs.replace(run, introduced=introduced, older=older, may_predate=may_predate)


def _against(side: str, check: Check, request: CheckRequest) -> CheckRequest:
    """Build the request that compares with one merged commit, whose files and configs serve as the baselines."""
    checkout, paths = git.checkout_of(request.tree) or request.tree, set(request.files)
    differing = [path for path in git.changed_between(checkout, side, git.INDEX) if is_within(path, request.tree)]
    if check.whole_folder or check.uses_graph:
        paths.update(path for path in differing if has_type(path[len(request.tree) + 1 :], check.file_types))
    configs = {path for path in differing if check.is_configured_by(path, request.folder)}
    contents = git.contents_at(checkout, side, paths | configs, Allowance(_LARGEST_FILE, _MOST_BYTES))
    if len(contents) < len(paths | configs):
        raise CannotCheck("the merge has changed too much to compare it with its sides; run `interlinked check`")
    return structs.replace(
        request,
        files=dict(with_origins({path: Baseline(contents[path]) for path in paths})),
        earlier_configs={path: Baseline(contents[path]) for path in configs},
    )


def _place(finding: Finding) -> tuple[str, int, str, str]:
    return finding.path, finding.line, finding.code, finding.message
