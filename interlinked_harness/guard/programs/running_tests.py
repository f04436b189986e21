"""The commands that run a project's tests."""

import os

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import is_test
from interlinked_harness.guard.programs.tools import spells_out, using
from interlinked_harness.guard.rule import Call, command

TASK_RUNNERS = ("npm", "pnpm", "yarn", "bun", "make", "just", "task", "composer", "turbo", "nx", "poe", "invoke")
INTERPRETERS = ("python", "node", "tsx", "ts-node", "bun", "deno", "ruby", "php", "bash", "sh")

_RUNS_NOTHING = "--collect-only|--co|--listTests|--list|--list-tests|--showConfig|--no-run|--fixtures|--init|-h"
_TEST_TASK = lazy_regex(r"(?:^|[:_-])(?:tests?|e2e|spec|coverage)(?:$|[:_-])|^t$")
_NOT_A_RUN = lazy_regex(r"(?:^|[:_-])(?:lint|types?|typecheck|format|build|install|setup)(?:$|[:_-])")
_MANAGES_PACKAGES = (
    "install",
    "i",
    "ci",
    "add",
    "remove",
    "uninstall",
    "require",
    "info",
    "view",
    "why",
    "exec",
    "dlx",
)
_BUILD_GOAL = lazy_regex(r"(?:[\w:-]*:)?(?:\w*[tT]est|verify|check)")


def tasks_of(call: Call) -> list[str]:
    """The words that may name the tasks that a package manager or a task runner is to run."""
    operands = call.options.operands
    if spells_out(call.command.args, "-n", "--dry-run", "--just-print") or any(
        map(operands.__contains__, _MANAGES_PACKAGES)
    ):
        return []
    return [word for word in operands[:6] if "=" not in word and "/" not in word]


def script_of(call: Call) -> str:
    """The file that an interpreter is to run, named from the top of the project. It is empty if there is none."""
    if call.options.has("-m", "-c", "-e", "--eval", "-p", "--check", "-n", "-l"):
        return ""
    name = next((word for word in call.options.operands[:3] if "." in os.path.basename(word)[1:]), "")
    return os.path.relpath(name, call.situation.root) if name.startswith("/") else name


def _runs_test_task(call: Call) -> bool:
    return any(_TEST_TASK.search(task) and not _NOT_A_RUN.search(task) for task in tasks_of(call))


def _runs_test_goal(call: Call) -> bool:
    skips = any(arg.startswith("-DskipTests") or arg == "-x" for arg in call.command.args)
    return not skips and any(_BUILD_GOAL.fullmatch(goal[:100]) for goal in call.options.operands)


TEST_RUNS = (
    *using(
        f"pytest|py.test|unittest|nose2|nosetests|tox|nox|behave|robot|rspec|cucumber|cucumber-js !{_RUNS_NOTHING}",
        f"jest|vitest|mocha|_mocha|ava|tap|jasmine|phpunit|pest|paratest|behat|ginkgo|gotestsum !{_RUNS_NOTHING}",
        f"go|cargo|deno|dotnet|mix|playwright|artisan|ace|hatch|sbt|swift|lein|react-scripts test !{_RUNS_NOTHING}",
        f"manage.py|django|django-admin test !{_RUNS_NOTHING}",
        "cargo nextest run",
        "artisan dusk",
        "cypress|codecept|newman|k6|artillery run",
        "coverage run pytest|unittest",
        "coverage run manage.py test",
        "node|tsx --test",
    ),
    command(*TASK_RUNNERS, "rails", "rake", test=_runs_test_task),
    command("mvn", "mvnw", "gradle", "gradlew", test=_runs_test_goal),
    command(*INTERPRETERS, test=lambda call: is_test(script_of(call))),
)
