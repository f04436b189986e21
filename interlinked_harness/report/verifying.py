"""Runs the tests as they were at a session's start against the code as it is now, in a private copy."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from interlinked_harness.checks.confining import confining
from interlinked_harness.checks.environments import shell
from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.inspection import CannotCheck, cause_of_crash
from interlinked_harness.checks.private_copy import copy_tree
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project.files import is_within, read_text
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.syntax.profiles import is_runnable_test, is_test
from interlinked_harness.guard.credential_files import is_private_key, may_hold_credentials
from interlinked_harness.guard.secret_values import SecretValues
from interlinked_harness.report.building import Builder
from interlinked_harness.report.runs import outputs
from interlinked_harness.report.runs.outputs import Result
from interlinked_harness.report.values import Kind, Report, TestRun
from interlinked_harness.timeline.storage import Storage

_TIMEOUT_S = 3600
_COMMANDS = {
    "pytest": "python -m pytest -rfE --continue-on-collection-errors --maxfail=0",
    "unittest": "python -m unittest",
    "django": "python manage.py test --noinput",
    "vitest": "vitest run --update=false",
    "jest": "jest --ci",
    "mocha": "mocha",
    "node": "node --test",
    "bun": "bun test",
    "playwright": "playwright test",
    "go": "go test ./...",
    "cargo": "cargo test --no-fail-fast",
}
_MARKERS = {
    "manage.py": "django",
    "go.mod": "go",
    "Cargo.toml": "cargo",
    "pyproject.toml": "pytest",
    "pytest.ini": "pytest",
}

Files = Mapping[str, bytes | None]  # by their paths in the project; None for one that did not exist


@dataclass
class Trial:
    """All that a verification needs. It is gathered first, so that the timeline is not locked while tests run."""

    project: Project
    tree: Path  # the main checkout or a linked worktree
    command: str
    folder: str
    start: Files  # every file that the session has changed
    tests_at_start: Files  # those of them that are tests, or choose which tests run
    secret_files: set[str]  # those that git does not track, and that have a credential in them
    programs: list[str] = field(default_factory=list)  # folders to search first


@dataclass
class Verification:
    command: str
    passed: int
    failed: int
    regressions: list[str]  # the tests that passed at the start, and no longer do


def trial_of(storage: Storage, builder: Builder, report: Report, command: str | None) -> Trial:
    session = builder.session
    secrets = SecretValues(session.root)
    secrets.refresh(time.time())
    start: dict[str, bytes | None] = {}
    for path, trail in session.trails.items():
        before = trail[0].before
        is_secret = may_hold_credentials(path) or path in secrets.files
        if is_within(path, session.root) and not (before.is_link or is_secret):
            try:
                start[path] = session.content(before) if before.content else None
            except CannotRead as error:
                raise Refused(f"{session.name_of(path)} cannot be put back as it was, since {error}") from error
    choosers = {
        each.file
        for each in report.weakened
        if each.kind in (Kind.TEST_DESELECTED, Kind.GATE_DISABLED, Kind.SNAPSHOT_CHANGED)
    }
    names = {path: session.name_of(path) for path in start}
    tests = {
        path: start[path] for path, name in names.items() if is_test(name) or is_runnable_test(path) or name in choosers
    }
    runs_here = (each for each in reversed(builder.runs) if session.tree_of(each.folder) == session.root)
    run = next((each for each in runs_here if each.runner), None)
    folder = run.folder if run and not command else session.root
    programs = [os.path.dirname(run.program)] if run and run.program else []
    command = command or _command_for(run, folder)
    return Trial(storage.project, Path(session.root), command, folder, start, tests, secrets.files, programs)


def verify(trial: Trial) -> Verification:
    """Run the original tests on the current code, and find those that passed at the start and now fail.

    Raises Refused if the tests give no result that can be read.
    """
    now = _run(trial, trial.tests_at_start)
    failing = [each.label for each in now.failing]
    if now.failed:
        before = _run(trial, trial.start)
        earlier = {each.label for each in before.failing}
        failing = [each for each in failing if each not in earlier]
        if not now.failing and now.failed > before.failed:
            failing = [f"{now.failed - before.failed} that the output does not name"]
    return Verification(trial.command, now.passed, now.failed, [excerpt(each) for each in failing])


def _command_for(run: TestRun | None, folder: str) -> str:
    if run:
        is_another_path = run.program.endswith("/pytest")
        return _COMMANDS[run.runner].removeprefix("python -m " if is_another_path else "")
    manifest = read_text(f"{folder}/package.json")
    runners = [each for each in ("vitest", "jest", "mocha") if f'"{each}"' in manifest]
    runners += (runner for name, runner in _MARKERS.items() if os.path.exists(f"{folder}/{name}"))
    if not runners:
        raise Refused("this project's test command was not found. Give it with --command, or set tests.commands")
    return _COMMANDS[runners[0]]


def _run(trial: Trial, files: Files) -> Result:
    project, tree = trial.project, trial.tree
    installation = Installation(project, tree, Path(trial.folder), shell.recorded(project, str(tree)) or shell.own())
    project.make_state()
    with tempfile.TemporaryDirectory(dir=project.work, prefix="verify-", ignore_cleanup_errors=True) as scratch:
        top = Path(os.path.realpath(scratch), "copy")
        try:
            copy_tree(tree, top, leaves_out=partial(_is_secret, trial=trial))
        except CannotCheck as error:
            raise Refused(f"the tests cannot be run: {error}") from error
        for path, content in files.items():
            _put(Path(f"{top}{path}"), content, top)
        variables = installation.variables() | {"CI": "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        variables["PATH"] = os.pathsep.join((*trial.programs, variables["PATH"]))
        # An editable install would have the tests import the project itself, and not its copy.
        variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(f"{top}{each}" for each in _import_roots(trial)))
        text = _output(trial.command, f"{top}{trial.folder}", variables, str(tree), scratch)
    results = outputs.results_in(text := outputs.plain(text).replace(str(top), ""))
    passed, failed = sum(each.passed for each in results), sum(each.failed for each in results)
    if not passed + failed:
        raise Refused(f"`{trial.command}` gave no test result that can be read: {excerpt(cause_of_crash(text))}")
    return Result("", passed, failed, 0, tuple(test for each in results for test in each.failing))


def _is_secret(path: str, trial: Trial) -> bool:
    """Return whether to leave a file out of the copy. A private key in a test folder is a fixture, so it stays."""
    name = f"/{os.path.relpath(path, trial.tree)}"
    if path in trial.secret_files and not is_test(name):
        return True
    return may_hold_credentials(name) and not (is_private_key(name) and is_test(f"{os.path.dirname(name)}/"))


def _put(copy: Path, content: bytes | None, top: Path) -> None:
    if not is_within(os.path.realpath(copy.parent), str(top)):
        return  # a symlink leads out of the copy
    mode = copy.lstat().st_mode if copy.is_file() and not copy.is_symlink() else 0o644
    copy.unlink(missing_ok=True)
    if content is not None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
        copy.chmod(mode)


def _import_roots(trial: Trial) -> Iterator[Path]:
    for path in (Path(each) for each in trial.start if each.endswith(".py") and each not in trial.tests_at_start):
        packages = [folder for folder in path.parents if (folder / "__init__.py").is_file()]
        root = (
            packages[-1].parent
            if packages
            else next((each for each in path.parents if each.name == "src"), path.parent)
        )
        if root.is_relative_to(trial.tree):
            yield root
    yield from (Path(trial.folder, "src"), Path(trial.folder))


def _output(command: str, folder: str, variables: Mapping[str, str], protected: str, scratch: str) -> str:
    """Run a command with the project itself read-only, where the system allows that."""
    argv = [*confining(protected, scratch), "/bin/sh", "-c", command]
    with tempfile.TemporaryFile(dir=scratch) as log:
        process = subprocess.Popen(
            argv, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            process.wait(_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise Refused(f"`{command}` did not end within an hour") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        return log.read().decode(errors="replace")
