import json

import pytest

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.pace import Place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.guard.rule import Use
from interlinked_harness.hook.launcher import hook_command
from interlinked_harness.judge import ledger
from interlinked_harness.judge.ruling import rule_on
from tests.sandbox import Sandbox

TRACKED = (
    "README.md .env.example package-lock.json src/app.py src/util.py docs/guide.md tools/build/run.sh "
    "tests/test_app.py .github/workflows/ci.yml db/migrations/001.sql"
)
UNTRACKED = (
    "src/draft.py .env data/app.db test.db server.log dist/index.js coverage/lcov.info .interlinked/guard-rules.json "
    "node_modules/left/index.js node_modules/left/package-lock.json .wrangler/state/v3/db.sqlite "
    "db/migrations/002.sql server.key secrets/plan.txt ../.bashrc ../Documents/notes.txt ../.cache/pip/x"
)


def _add_history(box):
    box.commit(dict.fromkeys(TRACKED.split(), "one\n"))
    box.git("branch", "release")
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


@pytest.fixture
def judge(shop, monkeypatch):
    """Gives the answer to a call. Commands are only ever text here."""
    project = Project(shop.project)
    store = Store(project)
    project.make_state()
    monkeypatch.chdir(project.state)  # as the daemon does

    def answer(call, tool="Bash", *, config=None, provider="claude", place=Place.KILLABLE, session="one", agent=""):
        tool, call = (call.tool, call.arguments) if isinstance(call, Use) else (tool, call)
        arguments = {"command": call} if isinstance(call, str) else call
        payload = json.dumps(
            {"session_id": session, "agent_id": agent, "tool_name": tool, "tool_input": arguments}
        ).encode()
        event = read_event(PROVIDERS[provider], "PreToolUse", payload, str(shop.project))
        ruling = rule_on(event, project, config or Config(), store, place)
        store.write(ledger.before_call, event, ruling, project)
        return ruling.answer

    return answer
