"""Compares what a tool finds now with what it found before an edit, or before a change of setup."""

import copy
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.earlier_view import in_view
from interlinked_harness.checks.findings import Checked, CheckRequest, Finding, NotApplicable, Outcome
from interlinked_harness.checks.half_done import is_half_done
from interlinked_harness.checks.inspection import GAPS, PROVISIONAL, SEEN, CannotCheck, Inspection
from interlinked_harness.checks.matching import anchors_by_line, pair, same_words
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.result_cache import Look, remembered
from interlinked_harness.checks.scoring import weighed
from interlinked_harness.checks.setup import comparing, snapshots
from interlinked_harness.checks.setup.snapshots import Snapshot
from interlinked_harness.checks.suppression import suppressed
from interlinked_harness.checks.usable_baselines import usable
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.jobs import Obstacle
from interlinked_harness.core.project import git
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt


class Comparison:
    """One run of one check, which sorts the tool's findings into introduced and older ones."""

    def __init__(self, check: Check, request: CheckRequest, project: Project, scratch: Path) -> None:
        self._check, self._request, self._root = check, request, str(project.root)
        self._baselines = {
            path: usable(each, path, request.tree, scratch) for path, each in request.files.items() if each
        }

    def outcome(self, inspection: Inspection) -> Outcome:
        if not inspection.folder.is_dir():
            return NotApplicable()
        if self._request.proposed:
            return self._outcome_of_proposal(inspection)
        baselines = self._baselines
        origins = {path: each.origin for path, each in baselines.items() if each.origin}
        inspection = replace(
            inspection, before={path: each.content for path, each in baselines.items()}, origins=origins
        )
        install_ns = snapshots.last_install_ns(self._check, inspection.installation)
        now = self._look(inspection)
        if isinstance(now, NotApplicable):
            return now
        seen = inspection.notes.get(SEEN)
        is_settled = install_ns == snapshots.last_install_ns(self._check, inspection.installation)
        if self._request.installed_since_ns and not is_settled:
            raise CannotCheck("packages were still being installed while it ran")
        is_provisional = PROVISIONAL in inspection.notes
        if install_ns and is_settled and seen != [] and not any(each.halts for each in now):
            snapshots.keep(inspection.cache, install_ns, Snapshot(now, seen, git.head_stamp(self._request.tree)))
        run = self._against_earlier_setup(self._against_baselines(inspection, now), inspection)
        return structs.replace(run, is_provisional=is_provisional)

    def _against_earlier_setup(self, run: Checked, inspection: Inspection) -> Checked:
        """Move to `introduced` the findings that a changed config or a package install has caused."""
        request = self._request
        if run.older and request.earlier_configs:
            run = comparing.against_earlier_config(run, self._findings_under_earlier_configs(inspection))
        if run.older and request.installed_since_ns:
            snapshot = snapshots.as_of(inspection.cache, request.installed_since_ns)
            run = comparing.against_earlier_packages(run, snapshot, request.tree)
        return run

    def _findings_under_earlier_configs(self, now: Inspection) -> list[Finding]:
        check, tree = self._check, self._request.tree
        configs = {
            path: usable(each, path, tree, now.scratch).content for path, each in self._request.earlier_configs.items()
        }
        earlier = replace(now, overlay=configs, tuning=structs.replace(now.tuning, most_mb=0))

        def findings(inspection: Inspection) -> list[Finding]:
            found = self._run_tool(inspection)
            return [] if isinstance(found, NotApplicable) else found

        if check.past is Past.OVERLAY and not check.whole_folder:  # it runs in place, and would read today's config
            found = in_full_copy(earlier, lambda copy: findings(replace(copy, overlay={})))
        else:
            found = findings(earlier)
        return self._settled(found, earlier)

    def _against_baselines(self, inspection: Inspection, now: list[Finding]) -> Checked:
        """Split the current findings into those that the edit introduced and those that were there before."""
        baselines = self._baselines
        gap = "; ".join(inspection.notes.get(GAPS, ()))
        if not now or not baselines:
            return Checked(older=tuple(now), gap=gap)
        if any(each.halts for each in now):
            # A tool that fails in the same way on an empty file is broken, and the new file is not to blame.
            baselines = {path: structs.replace(each, content=each.content or b"") for path, each in baselines.items()}
        if self._check.past is Past.OWN:
            earlier = [each for each in now if each.predates]
        else:
            try:
                earlier = self._findings_before(self._narrowed(inspection, now), baselines)
            except CannotCheck as error:
                if error.obstacle is not Obstacle.FAILED:
                    raise
                return self._without_a_past(now, gap, error)
        erring = {each.path for each in now if earlier} & baselines.keys()
        reformatted = {path for path in erring if same_words(inspection.text_before(path), inspection.text(path))}
        older = set(pair(earlier, now, anywhere_in=reformatted))
        if not self._request.tuning.diff_aware:
            older = {at for at in older if now[at].path not in baselines}
        introduced = [each for at, each in enumerate(now) if at not in older]
        return Checked(
            # The edit caused a structural finding however far away it is, so its score is not lowered.
            introduced=tuple(introduced if self._check.uses_graph else weighed(introduced, baselines)),
            older=tuple(now[at] for at in sorted(older)),
            may_predate=any(each.halts for each in earlier) or not all(each.known for each in baselines.values()),
            gap=gap,
        )

    def _without_a_past(self, now: list[Finding], gap: str, error: CannotCheck) -> Checked:
        """Sort the findings of a tool that works now and fails on the earlier state, as after an edit that repairs it.

        Those in the edited files are reported as possibly older. For the others there is no verdict.
        """
        older = tuple(each for each in now if each.path not in self._baselines)
        if older and not gap:
            gap = f"its findings in other files may be new, because it fails on the code as it was: {error}"
        introduced = tuple(each for each in now if each.path in self._baselines)
        return Checked(introduced=introduced, older=older, may_predate=True, gap=gap)

    def _outcome_of_proposal(self, disk: Inspection) -> Outcome:
        """Compare proposed content with what is on disk. The disk goes first, since a warm checker tracks it."""
        earlier = self._look(disk)
        if isinstance(earlier, NotApplicable) and not disk.gone:
            return earlier
        notes, files = copy.deepcopy(disk.notes), (*disk.files, *disk.gone)
        proposal = replace(disk, overlay=self._request.proposed, files=files, gone=(), adds_files=bool(disk.gone))
        now = self._look(proposal)
        if isinstance(now, NotApplicable):
            return now
        if now and disk.notes != notes and not isinstance(earlier, NotApplicable):  # a new file led to another config
            earlier = self._look(replace(disk, tuning=structs.replace(disk.tuning, most_mb=0)))
        earlier = [] if isinstance(earlier, NotApplicable) else earlier
        reformatted = {path for path in proposal.overlay if same_words(disk.text(path), proposal.text(path))}
        older = set(pair(earlier, now, anywhere_in=reformatted))
        return Checked(
            introduced=tuple(each for at, each in enumerate(now) if at not in older),
            older=tuple(now[at] for at in sorted(older)),
            may_predate=any(each.halts for each in earlier),
        )

    def _narrowed(self, inspection: Inspection, now: list[Finding]) -> Inspection:
        """Leave files with no findings out of the run on the earlier state, if the tool checks each file alone."""
        erring = {Path(each.path) for each in now}
        if self._check.whole_folder or self._check.past is not Past.VIEW or not erring <= set(inspection.files):
            return inspection
        return replace(inspection, files=tuple(file for file in inspection.files if file in erring))

    def _findings_before(self, now: Inspection, baselines: Mapping[str, Baseline]) -> list[Finding]:
        """Run the tool on the files as they were before the edit. A moved file's findings get its new path."""
        origins = {path: baseline.origin or path for path, baseline in baselines.items()}
        contents: dict[str, bytes | None] = dict.fromkeys(baselines)
        contents |= {origins[path]: each.content for path, each in baselines.items() if each.content is not None}
        given = list(map(str, now.files))
        paths = dict.fromkeys(
            (*given, *(origins[path] for path in origins if path in given or not os.path.isfile(path)))
        )
        there = (path for path in paths if (contents[path] is not None if path in contents else os.path.isfile(path)))
        found = self._look(replace(now, overlay=contents, files=tuple(map(Path, there))))
        earlier = [] if isinstance(found, NotApplicable) else found
        moved = [(origin, path) for path, origin in origins.items() if origin != path]
        return earlier + [
            structs.replace(each, path=path) for origin, path in moved for each in earlier if each.path == origin
        ]

    def _run_tool(self, inspection: Inspection) -> Look:
        check = self._check
        found = in_view(inspection, check.inspect) if check.past is Past.VIEW else check.inspect(inspection)
        if isinstance(found, NotApplicable):
            return found
        return [structs.replace(each, message=excerpt(each.message)) for each in found]

    def _look(self, inspection: Inspection) -> Look:
        """Run the tool, or use its cached result, and prepare the findings for comparing."""
        look = partial(self._run_tool, inspection)
        program = None if self._request.proposed else self._check.cached_with  # the cache cannot see a proposed config
        found = remembered(program, inspection, look) if program else look()
        return found if isinstance(found, NotApplicable) else self._settled(found, inspection)

    def _settled(self, findings: list[Finding], inspection: Inspection) -> list[Finding]:
        """Drop suppressed findings. Give the rest their line anchors, and mark those that show half-done work."""
        by_file: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            by_file[finding.path].append(finding)
        settled: list[Finding] = []
        for path, found in by_file.items():
            text = inspection.text(path)
            anchors = anchors_by_line(text)
            kept = suppressed(found, self._request.check, text, inspection.name_of(path), self._root)
            for each in kept:
                waits = each.waits_for_stop or is_half_done(each)
                settled.append(structs.replace(each, anchors=anchors.get(each.line, (0, 0, 0)), waits_for_stop=waits))
        return settled
