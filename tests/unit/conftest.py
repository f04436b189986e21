import json

import pytest

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Stage
from interlinked_harness.core.store.store import Store
from interlinked_harness.guard.rule import Use
from interlinked_harness.hook.launcher import hook_command
from interlinked_harness.pipeline.assessing import assess
from interlinked_harness.pipeline.flow import HookRequest, Pipeline
from interlinked_harness.pipeline.inline import InlineRunner
from interlinked_harness.timeline.stage import TimelineStage
from tests.sandbox import Sandbox, seed_store

TRACKED = (
    "README.md .env.example package-lock.json src/app.py src/util.py docs/guide.md tools/build/run.sh "
    "tests/test_app.py .github/workflows/ci.yml db/migrations/001.sql"
)
UNTRACKED = (
    "src/draft.py .env data/app.db test.db server.log dist/index.js coverage/lcov.info .interlinked/guard-rules.json "
    "node_modules/left/index.js node_modules/left/package-lock.json .wrangler/state/v3/db.sqlite "
    "db/migrations/002.sql server.key secrets/plan.txt ../.bashrc ../Documents/notes.txt ../.cache/pip/x"
)
_NO_CONFIG = Config()


def _add_history(box):
    box.commit(dict.fromkeys(TRACKED.split(), "one\n"))
    box.git("branch", "merged")
    box.git("branch", "release", box.git("commit-tree", "-p", "HEAD", "-m", "Only here", "HEAD^{tree}").strip())
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")


@pytest.fixture
def shop(tmp_path):
    """A project with pushed history, uncommitted work and ignored data to lose."""
    box = Sandbox(tmp_path)
    box.copy_repository("shop", _add_history)
    box.write(dict.fromkeys((*UNTRACKED.split(), "src/app.py"), "two\n"))
    hooks = {"PreToolUse": [{"hooks": [{"command": hook_command(PROVIDERS["claude"], "Pre")}]}]}
    box.write({".env": "PORT=8080\n", ".claude/settings.local.json": json.dumps({"hooks": hooks})})
    (box.project / "empty").mkdir()
    (box.project / "documents-link").symlink_to(box.home / "Documents")
    return box


class LastAnswer(Stage):
    """A stage that keeps the answer, before it takes an agent's own shape."""

    def record(self, db, exchange):
        self.answer = exchange.answer


@pytest.fixture
def judge(shop, monkeypatch):
    """Gives the pipeline's answer to a call. Commands are only ever text here.

    With a `place`, the call is only assessed, and may raise to leave that place.
    """
    project = Project(shop.project)
    store, runner = Store(project), InlineRunner(project)
    seed_store(project)
    monkeypatch.chdir(project.state)  # as the daemon does
    pipeline = Pipeline(project, runner, Clock(), store)
    last, source = LastAnswer(pipeline.context), pipeline.context.config
    # The timeline has tests of its own, and would take most of these tests' time.
    pipeline.stages[:] = [*(each for each in pipeline.stages if not isinstance(each, TimelineStage)), last]
    monkeypatch.setattr(source, "is_stale", lambda: False)

    def answer(call, tool="Bash", *, config=None, provider="claude", place=None, session="one", agent=""):
        tool, call = (call.tool, call.arguments) if isinstance(call, Use) else (tool, call)
        arguments = {"command": call} if isinstance(call, str) else call
        fields = {"session_id": session, "agent_id": agent, "tool_name": tool, "tool_input": arguments}
        payload, source.current = json.dumps(fields).encode(), config or _NO_CONFIG
        if place:
            event = read_event(PROVIDERS[provider], "PreToolUse", payload, str(shop.project))
            return assess(Situation(event, project, source.current, store, Pace(place), (), Clock().instant())).answer
        request = HookRequest(PROVIDERS[provider], provider, "PreToolUse", payload, 0, str(shop.project))
        runner.complete(pipeline.handle(request))
        return last.answer

    yield answer
    pipeline.close()
    store.close()
