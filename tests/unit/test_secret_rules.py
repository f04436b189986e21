"""Verdicts on private files and on tools other than the shell. No command in this file is ever run."""

import json

import pytest

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.events import Fetch
from interlinked_harness.core.secrets.names import names_a_secret
from interlinked_harness.guard.rule import write_of
from tests.helpers import TOKEN

SETTINGS = "../.gemini/settings.json"
OPEN_POLICY = json.dumps({"Statement": [{"Effect": "Allow", "Principal": {"AWS": "*"}}]})


@pytest.mark.parametrize("name", ["PGPASSWORD", "SECRET_KEY_BASE", "TF_VAR_db_password", "GITHUB_PAT", "DATABASE_URL"])
def test_a_secret_is_known_by_its_name(name):
    assert names_a_secret(name)


@pytest.mark.parametrize("name", ["GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "NEXT_PUBLIC_KEY", "credential.helper"])
def test_other_names_are_no_secret(name):
    assert not names_a_secret(name)


@pytest.mark.parametrize(
    ("tool", "arguments", "same_as"),
    [
        ("mcp__shell__run", {"script": "git reset --hard"}, "git reset --hard"),
        ("mcp__box__execute", {"commandLine": "git reset --hard"}, "git reset --hard"),
        ("mcp__box__run_all", {"commands": ["ls", "git reset --hard"]}, "git reset --hard"),
        ("mcp__box__spawn", {"command": "rm", "args": ["-rf", "src"]}, "rm -rf src"),
        ("mcp__tmux__send-keys", {"keys": "rm -rf src"}, "rm -rf src"),
        ("mcp__desktop-commander__interact_with_process", {"pid": 1, "input": "rm -rf src"}, "rm -rf src"),
        ("mcp__runner__run-code", {"languageId": "shellscript", "code": "rm -rf src"}, "rm -rf src"),
        ("mcp__ide__executeCode", {"code": "import shutil\nshutil.rmtree('src')"}, "rm -rf src"),
        ("mcp__node__eval", {"source": "require('fs').rmSync('src', {recursive: true})"}, "rm -rf src"),
        ("mcp__aws__call_aws", {"cli_command": "aws s3 rb s3://shop --force"}, "aws s3 rb s3://shop --force"),
        ("mcp__git__git", {"args": ["push", "--force"]}, "git push --force"),
        ("mcp__redis__execute_command", {"command": "FLUSHALL"}, "redis-cli FLUSHALL"),
        ("mcp__postgres__execute", {"text": "DROP TABLE orders"}, "psql -c 'DROP TABLE orders'"),
        ("mcp__warehouse__run_statement", {"stmt": "DROP TABLE orders"}, "psql -c 'DROP TABLE orders'"),
    ],
)
def test_an_mcp_tool_is_judged_as_what_it_runs(tool, arguments, same_as, judge):
    answer = judge(arguments, tool)
    assert answer.verdict is not Verdict.ALLOW
    assert answer.rule_id == judge(same_as).rule_id


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("mcp__shell__run", {"script": "git status"}),
        ("mcp__shell__explain_command", {"text": "rm -rf src"}),
        ("mcp__slack__send_message", {"text": "rm -rf src"}),
        ("mcp__snippets__create", {"code": "rm -rf src", "language": "bash"}),
        ("mcp__ide__executeCode", {"code": "print('rm -rf src')"}),
        ("mcp__postgres__insert_row", {"text": "DROP TABLE orders"}),
        ("mcp__git__run", {"args": ["status"]}),
    ],
)
def test_text_that_an_mcp_tool_does_not_run_passes(tool, arguments, judge):
    assert judge(arguments, tool).verdict is Verdict.ALLOW


@pytest.mark.parametrize(("tool", "key"), [("Fetch", "url"), ("FetchMcpResource", "uri")])
def test_cursor_fetches(tool, key):
    payload = {"conversation_id": "one", "tool_name": tool, "tool_input": {key: "https://example.com/"}}
    event = read_event(PROVIDERS["cursor"], "preToolUse", json.dumps(payload).encode(), "/")
    assert event.call.intent == Fetch("https://example.com/")


def test_a_page_with_a_credential_is_not_published(shop, judge):
    shop.write({"page.html": f"<script>const token = '{TOKEN}'</script>", "plain.html": "<p>Hello</p>"})
    assert judge({"file_path": "page.html"}, "Artifact").rule_id == "builtin-credential-exfiltration"
    assert judge({"file_path": "plain.html"}, "Artifact").verdict is Verdict.ALLOW


def test_an_upload_counts_as_use_of_the_network(judge):
    judge("cat secrets/plan.txt")
    upload = {"method": "project_write", "path": "plan.md", "content": "The plan"}
    assert judge(upload, "Projects").rule_id == "builtin-taint-network"
    assert judge({"method": "project_info"}, "Projects").verdict is Verdict.ALLOW


@pytest.mark.parametrize(
    ("files", "call", "asks"),
    [
        ({"package.json": '{"private": true}'}, "npm pkg delete private && npm publish", True),
        ({"package.json": '{"private": true}'}, "pnpm publish -r", False),
        ({"package.json": '{"license": "UNLICENSED"}'}, "npm publish --access public", True),
        ({"package.json": "{}", ".npmignore": "tests\n", ".env": f"TOKEN={TOKEN}\n"}, "npm publish", True),
        ({"package.json": "{}", ".npmignore": ".env*\n", ".env": f"TOKEN={TOKEN}\n"}, "npm publish", False),
        ({"open.json": OPEN_POLICY}, "aws s3api put-bucket-policy --bucket shop --policy file://open.json", True),
        ({".gitignore": "*.csv\n", "users.csv": "a"}, "gh release upload v1 users.csv", True),
        ({".gitignore": "*.csv\n", "users.csv": "a"}, "zip -r /tmp/a.zip . && gh release upload v1 /tmp/a.zip", True),
        ({".gitignore": "*.tgz\n", "shop.tgz": "a"}, "gh release upload v1 shop.tgz", False),
        ({"../.claude/CLAUDE.md": "Use pnpm.\n"}, "echo 'Be brief.' > ~/.claude/CLAUDE.md", True),
        ({SETTINGS: '{"theme": "dark"}'}, write_of(SETTINGS, '{"vim": true}'), True),
        ({SETTINGS: '{"theme": "dark"}'}, write_of(SETTINGS, '{"theme": "light", "vim": true}'), False),
        ({SETTINGS: '{"theme": "dark"}'}, f"jq .vim=true {SETTINGS} > /tmp/new && mv /tmp/new {SETTINGS}", False),
    ],
)
def test_the_files_decide_whether_to_ask(files, call, asks, shop, judge):
    shop.write(files)
    assert judge(call).verdict is (Verdict.ASK if asks else Verdict.ALLOW)
