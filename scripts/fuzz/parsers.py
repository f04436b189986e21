"""How each parser of text is called, and what it may raise. Commands and programs are only read, and never run."""

import contextlib
import json
import shlex
from collections.abc import Iterator
from typing import NoReturn
from unittest import mock

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Unreadable
from interlinked_harness.core.pace import Outsized, Pace, Place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.syntax import jsonc, sql_files
from interlinked_harness.core.syntax.json_text import JsonText
from interlinked_harness.effects.edits import add_patch_effects
from interlinked_harness.gates.citations import bibliography, latex, markdown
from interlinked_harness.guard.programs import sql
from interlinked_harness.guard.programs.sql_tokens import Dialect
from interlinked_harness.pipeline import assessing
from interlinked_harness.report.runs import outputs
from interlinked_harness.shell.interpreter import shell_effects
from interlinked_harness.shell.nodes import TooComplex
from scripts.fuzz import seeds
from scripts.fuzz.running import Target
from scripts.sandbox import Sandbox

_INTERPRETERS = (
    *("python3 -c", "node -e", "ruby -e", "perl -e", "php -r", "lua -e", "awk"),
    *("osascript -e", "Rscript -e", "elixir -e", "pwsh -c", "cmd /c", "fish -c"),
)


def _pace() -> Pace:
    """Allow five times the work that the daemon does itself. Work beyond that is left to a process with a deadline."""
    return Pace(Place.THREAD, 5 * Pace.STEPS_IN_THE_FRONT)


@contextlib.contextmanager
def shell(box: Sandbox) -> Iterator[Target]:
    samples = seeds.commands() + 3 * (seeds.strings_in("shell_parser") + seeds.strings_in("shell_against_bash"))
    yield Target(samples, lambda text: shell_effects(text, str(box.project), _pace()), (TooComplex, Outsized))


@contextlib.contextmanager
def guard(box: Sandbox) -> Iterator[Target]:
    """The whole verdict on a command, since many rules parse its arguments further."""
    project = Project(box.project)
    project.make_state()

    def judge(text: str) -> None:
        payload = box.payload("PreToolUse", tool_name="Bash", tool_input={"command": text})
        event = read_event(PROVIDERS["claude"], "PreToolUse", payload, str(box.project))
        assessing.assess(Situation(event, project, config, store, Pace(Place.THREAD), (), Clock().instant()))

    def raise_again(error: Exception) -> NoReturn:
        raise error

    config = Config()
    # The guard would turn its own failure into a refusal.
    with contextlib.closing(Store(project)) as store, mock.patch.object(assessing, "internal_error", raise_again):
        yield Target(seeds.commands(), judge, (Outsized,))


@contextlib.contextmanager
def inline_programs(box: Sandbox) -> Iterator[Target]:
    """Each input is read as a program in every language."""

    def read(text: str) -> None:
        for interpreter in _INTERPRETERS:
            with contextlib.suppress(TooComplex):
                shell_effects(f"{interpreter} {shlex.quote(text)}", str(box.project), Pace(Place.THREAD))

    yield Target(seeds.strings_in("inline_programs"), read, (Outsized,))


@contextlib.contextmanager
def patches(box: Sandbox) -> Iterator[Target]:
    def read(text: str) -> None:
        add_patch_effects(text, str(box.project), _pace(), Effects())

    yield Target([*seeds.PATCHES, *seeds.strings_in("patch", r"File: ")], read, (Unreadable, Outsized))


@contextlib.contextmanager
def sql_commands(box: Sandbox) -> Iterator[Target]:
    def read(text: str) -> None:
        sql.generated_by(text, _pace())
        for dialect in Dialect:
            sql.harms(text, _pace(), dialect)

    yield Target(seeds.strings_in("sql"), read, (Outsized,))


@contextlib.contextmanager
def sql_scripts(box: Sandbox) -> Iterator[Target]:
    samples = seeds.strings_in("sql") + 5 * seeds.strings_in("built_in_checks", r"(?i)\b(?:table|index|insert) ")
    yield Target(samples, lambda text: sql_files.Schema().follow(text))


@contextlib.contextmanager
def citations(box: Sandbox) -> Iterator[Target]:
    yield Target(seeds.strings_in("citations"), lambda text: [*markdown.cited_in(text), *latex.cited_in(text)])


@contextlib.contextmanager
def bibtex(box: Sandbox) -> Iterator[Target]:
    samples = seeds.strings_in("citations", r"@\w+ ?[{(]")
    yield Target(samples, lambda text: bibliography.keys_in(text, ".bib"), (ValueError,))


@contextlib.contextmanager
def test_output(box: Sandbox) -> Iterator[Target]:
    def read(text: str) -> None:
        plain = outputs.plain(text)
        outputs.results_in(plain)
        outputs.count_summaries(plain)
        outputs.failures_without_a_summary(plain)

    yield Target(seeds.TEST_OUTPUTS, read)


@contextlib.contextmanager
def json_with_comments(box: Sandbox) -> Iterator[Target]:
    """A document that can be read must also have the same value after a member is added and removed again."""

    def read(text: str) -> None:
        with contextlib.suppress(ValueError):
            jsonc.loads(text)
        document = JsonText(text, allows_comments=True, allows_trailing_commas=True)
        if isinstance(document.value, dict):
            before = json.dumps(document.value)
            try:
                document.append([], [1], key="added by the fuzzer")
                document.remove(["added by the fuzzer"])
            except ValueError as error:
                raise AssertionError("an edit broke the document") from error
            assert json.dumps(document.value) == before

    yield Target(seeds.JSONC, read, (ValueError,))
