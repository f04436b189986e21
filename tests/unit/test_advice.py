import re
import time

import msgspec
import pytest

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import Doing, Habit, Visit
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.history import failures
from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pending.lifecycle import FindingState, PendingCheck, TrackedFinding
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.config.layers import read_layer
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.graph.live import graph_once

ME, OTHER = Agent("claude", "one"), Agent("claude", "two")
LONG = "".join(f"line{number} = 1\n" for number in range(1, 121))
HOUR = 3600


class Advisor:
    def __init__(self, box, judge):
        self.box, self._judge, self.settings = box, judge, {"suggestion_limit": 20, "advice": "all"}
        self.store = Store(Project(box.project))
        self.having({})

    def having(self, files):
        self.box.write(files)
        graph_once(str(self.box.project), Project(self.box.project).caches)

    def answer(self, call, tool="Bash"):
        return self._judge(call, tool, config=Config(msgspec.convert(self.settings, Settings), enabled=True))

    def on(self, call, tool="Bash"):
        return dict(
            re.findall(r"^\[interlinked:(\S+)\] \[heuristic\] (.*)", "\n".join(self.answer(call, tool).context), re.M)
        )

    def write(self, name, text="x = 2\n"):
        return self.on({"file_path": str(self.box.project / name), "content": text}, "Write")

    def read(self, name, **more):
        return self.on({"file_path": str(self.box.project / name), **more}, "Read")

    def edited(self, *names, by=ME, ago=0):
        self.store.write(
            visits.add, by, [Visit(Doing.EDIT, str(self.box.project / name)) for name in names], time.time() - ago
        )

    def failed(self, ago, line=0, check="ruff_lint", **more):
        failure = failures.Failure(
            time.time() - ago, OTHER.key, "src/app.py", check, "wrong", line, "", counts=True, **more
        )
        self.store.write(failures.save, failure)


@pytest.fixture
def advisor(shop, judge):
    return Advisor(shop, judge)


@pytest.mark.parametrize(
    ("name", "importer", "text"),
    [
        ("lib/hub.py", "lib/u{}.py", "import hub"),
        ("lib/hub.ts", "lib/u{}.ts", "import './hub'"),
        ("lib/hub.rs", "lib/u{}.rs", "use super::hub;"),
    ],
)
def test_blast_radius_from_five_importers_and_once(name, importer, text, advisor):
    advisor.having({name: "x"} | {importer.format(number): text for number in range(4)})
    assert "blast_radius" not in advisor.write(name)
    advisor.having({importer.format(4): text})
    assert advisor.on(f"sed -i s/x/y/ {name}")["blast_radius"].startswith(f"{name} has 5 importers: lib/u0.")
    assert "blast_radius" not in advisor.write(name)


def test_routes_and_siblings(advisor):
    advisor.having({"src/web.py": "@app.get('/cart')\ndef cart(): ...\n"} | {f"many/m{n}.ts": "" for n in range(10)})
    assert "route_context" not in advisor.read("src/web.py")
    assert "serves GET /cart" in advisor.write("src/web.py")["route_context"]
    assert "sibling_awareness" not in advisor.on("sed -i s/a/b/ many/*.ts many/m?.ts")
    assert "m6.ts, m7.ts and 2 more" in advisor.write("many/new.ts")["sibling_awareness"]
    assert "sibling_awareness" not in advisor.write("many/newer.ts") | advisor.write("docs/new.md")


def test_rereading(advisor):
    assert advisor.read("src/app.py", limit=1) | advisor.read("src/app.py") == {}
    advisor.box.write({"src/app.py": "changed"})
    assert advisor.read("src/app.py") | advisor.on("cat src/app.py | grep x") == {}
    advisor.store.write(visits.forget_what_was_read, ME)
    assert advisor.read("src/app.py") == {}
    assert list(advisor.on("cat src/app.py")) == ["redundant_reread"]
    assert advisor.read("src/app.py") == {}


def test_reading_what_another_agent_has_just_written(advisor):
    advisor.edited("src/app.py", by=OTHER, ago=301)
    advisor.edited("src/app.py")
    advisor.edited("src/util.py", by=OTHER, ago=290)
    assert (list(advisor.read("src/app.py")), list(advisor.read("src/util.py"))) == ([], ["stale_read_warning"])


def test_a_subagent_is_not_warned_of_its_parents_edit(advisor):
    advisor.edited("src/app.py")
    path = str(advisor.box.project / "src/app.py")
    agents = (Agent("claude", "one", "helper"), Agent("claude", "two", "helper"))
    assert [bool(advisor.store.read(visits.last_edit_by_another, each, path)) for each in agents] == [False, True]


def test_coming_back_to_a_file_that_failed(advisor):
    path, tree = str(advisor.box.project / "src/app.py"), str(advisor.box.project)
    told = [TrackedFinding(Finding(path, 1, "", "wrong"), FindingState.TOLD)]
    advisor.store.write(table.save, PendingCheck(ME, "ruff_lint", path, tree, tree, findings=told))
    advisor.edited("src/app.py")
    assert "recently_failed" not in advisor.write("src/app.py")
    advisor.edited("src/util.py")
    assert "failed ruff_lint" in advisor.write("src/app.py")["recently_failed"]


@pytest.mark.parametrize(("mode", "told"), [("nudge", [True, False, False]), ("warn", [True, True, False])])
def test_test_first(mode, told, advisor):
    advisor.settings["structural_checks"] = {"test_first_mode": mode}
    advisor.having({"tests/test_app.py": "import app"})
    tips = [advisor.write(name) for name in ("src/app.py", "src/util.py", "src/util.py")]
    assert ["test_first" in each for each in tips] == told
    assert "Run tests/test_app.py" in tips[0]["test_first"]


def test_test_first_is_content_with_a_test_run_and_can_be_enforced(advisor):
    advisor.settings["structural_checks"] = {"test_first_mode": "enforce"}
    advisor.on("uv run pytest -q")
    assert "test_first" not in advisor.write("src/app.py")

    def verdict(name):
        return advisor.answer({"file_path": str(advisor.box.project / name), "content": "x = 1"}, "Write").verdict

    names = ("src/new.py", "src/new.py", "tests/unit/test_tax.py", "src/tax.py")
    assert [verdict(name) for name in names] == [Verdict.BLOCK, *[Verdict.ALLOW] * 3]


@pytest.mark.parametrize(
    ("name", "beside", "followers"),
    [
        ("web/package.json", {"web/pnpm-lock.yaml": ""}, "web/pnpm-lock.yaml"),
        ("pyproject.toml", {"uv.lock": ""}, "uv.lock"),
        (
            "src/a.py",
            {"CLAUDE.md": "`src/a.py`", "docs/b/c.md": "See a.py.", "docs/changelog.md": "a.py", "x.md": "a.py"},
            "CLAUDE.md, docs/b/c.md",
        ),
        ("src/a.py", {"src/a.pyi": "", "src/__init__.py": "from .a import x"}, "src/a.pyi, src/__init__.py"),
        (
            "w/a.ts",
            {"w/__snapshots__/a.test.ts.snap": "", "w/index.ts": "export { x } from './a'"},
            "w/__snapshots__/a.test.ts.snap, w/index.ts",
        ),
        ("w/types.ts", {"w/types.schema.json": "{}"}, "w/types.schema.json"),
        ("src/models.py", {}, "a new migration in db/migrations/"),
        ("api/users.ts", {"openapi.yaml": ""}, "openapi.yaml"),
        ("src/cli.py", {"completions/a": ""}, "completions/, the usage in README.md"),
        ("src/settings.py", {}, ".env.example"),
        ("src/plain.py", {"openapi.yaml": ""}, ""),
    ],
)
def test_change_propagation(name, beside, followers, advisor):
    advisor.having({name: "{}"} | beside)
    assert (
        advisor.write(name, "{ }" if name.endswith("json") else "class Fresh")
        .get("change_propagation", "")
        .partition(": ")[2]
        .removesuffix(".")
        == followers
    )


def test_hot_region(advisor):
    advisor.having({"src/app.py": LONG})
    for line in (31, 60, 90):
        advisor.failed(2 * HOUR + line, line)
    tips = [advisor.write("src/app.py", LONG.replace(f"line{line} ", "changed ")) for line in (20, 71, 70)]
    assert ["hot-region" in each for each in tips] == [False, False, True]
    assert "3 recent edits of src/app.py failed ruff_lint; 3 with no fix" in tips[0]["error_history"]


def test_edit_pair(advisor):
    for co_edited in (("src/util.py", "src/draft.py"), ("src/util.py", "src/draft.py"), ("README.md",), ()):
        advisor.failed(2 * HOUR, co_edited=co_edited)
    advisor.edited("src/draft.py")
    assert ", src/util.py usually had to change too" in advisor.write("src/app.py")["edit-pair"]


@pytest.mark.parametrize(
    ("ages", "pattern"),
    [
        ((1, 2 * HOUR), ""),
        ((1, 2), "temporal"),
        ((1, 2, 3), "temporal"),
        ((1, 2, 3, 9 * HOUR), "error-burst"),
        ((200 * HOUR,) * 3, ""),
    ],
)
def test_failures_over_time(ages, pattern, advisor):
    for age in ages:
        advisor.failed(age)
    tips = advisor.write("src/app.py")
    assert [each for each in ("temporal", "error-burst") if each in tips] == pattern.split()
    assert ("error_history" in tips) is (ages[0] == 1)


@pytest.mark.parametrize(
    ("habit", "edits"), [(Habit.SAME_FILE, 3), (Habit.UNREAD, 3), (Habit.NO_SHELL, 4), (Habit.UNTESTED, 5)]
)
def test_a_habit_that_came_before_two_failures(habit, edits, advisor):
    for _ in range(2):
        advisor.failed(2 * HOUR, habits=int(habit))
    advisor.edited(*["src/util.py"] * (edits - 1))
    assert "sequence-pattern" not in advisor.write("src/util.py")
    advisor.edited("src/util.py")
    assert advisor.write("src/util.py")["sequence-pattern"].startswith(f"You have made {edits} edits")


def test_only_the_best_few_are_given_and_the_rest_wait(advisor):
    advisor.having({"src/app.py": "@app.get('/')\ndef f(): ..."} | {f"src/u{n}.py": "import app" for n in range(5)})
    advisor.settings = {"advice": "all", "suggestion_limit": 1, "suggestion_threshold": 0.55}
    assert [list(advisor.write("src/app.py")) for _ in range(3)] == [["blast_radius"], ["route_context"], []]


def test_a_slip_in_the_tuning_costs_only_that_value(tmp_path):
    file = tmp_path / "rules.json"
    file.write_text('{"structural_checks": {"test_first_mode": "always", "dead_code_action": " Delete"}}')
    layer = read_layer(file, committed=True)
    assert layer.values == {"structural_checks": {"dead_code_action": "delete"}}
    assert layer.invalid == ["structural_checks.test_first_mode (Invalid enum value 'always')"]
