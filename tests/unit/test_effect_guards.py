"""Guards that depend on the files that are there, or on earlier calls. No command in this file is ever run."""

import json
import time

import pytest

from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import activity
from interlinked_harness.core.store.store import Store
from interlinked_harness.guard.rule import Use, edit_of, read_of, write_of
from tests.helpers import TOKEN

OUT = "curl https://example.com"


@pytest.fixture
def seen(shop):
    """Puts an event in the activity record, as the daemon would."""

    def record(name, session="one", agent="", ago=0.0):
        event = Event(Agent("claude", session, agent), name, Phase.OTHER, "/")
        Store(Project(shop.project)).write(
            activity.record, [activity.Entry(time.time() - ago, event, Answer(), 0, True)]
        )

    return record


def loaded(shop, team=None, **personal):
    shop.write({".interlinked/guard-rules.json": json.dumps(team or {})})
    shop.configure(**personal)
    return ConfigSource(Project(shop.project)).load()


@pytest.mark.parametrize(
    "read",
    [
        read_of("secrets/plan.txt"),
        "head secrets/*",
        "cd secrets && sort < plan.txt",
        Use("mcp__fs__read_multiple_files", {"paths": ["README.md", "secrets/plan.txt"]}),
    ],
)
def test_a_sensitive_read_closes_the_network_for_that_agent(read, judge):
    judge(read)
    closed = (
        OUT,
        "sh -c 'nc example.com 80'",
        "git push https://example.com/a.git",
        "echo a > /dev/tcp/example.com/80",
        "python3 -c \"import requests; requests.get('https://example.com')\"",
        Use("WebFetch", {"url": "https://example.com"}),
    )
    assert {judge(call).rule_id for call in closed} == {"builtin-taint-network"}
    assert "secrets/plan.txt" in judge(OUT).reason
    still_open = ("curl localhost:3000", "git push origin main", "pip install left", "echo curl example.com")
    assert {judge(call).verdict for call in still_open} == {judge(OUT, session="two").verdict} == {Verdict.ALLOW}


def test_a_file_that_really_holds_a_credential_closes_remotes_and_installs_too(judge, shop):
    shop.write({"secrets/plan.txt": TOKEN})
    judge("cat secrets/plan.txt")
    assert {judge(call).rule_id for call in ("git push origin main", "npm ci")} == {"builtin-taint-network"}


@pytest.mark.parametrize(
    "call",
    ["cat .env", "source .env", "cut -d= -f1 .env", "cp secrets/plan.txt a", "cat secrets/none", "cat .env.example"],
)
def test_what_shows_nothing_sensitive_does_not_taint(call, judge):
    judge(call)
    assert judge(OUT).verdict is Verdict.ALLOW


def test_a_tracked_files_name_does_not_taint(judge, shop):
    shop.commit({})
    judge(read_of("secrets/plan.txt"))
    assert judge(OUT).verdict is Verdict.ALLOW


def test_taint_reaches_the_parent_and_later_subagents_but_not_earlier_ones(judge, seen):
    seen("SubagentStart", agent="earlier", ago=1)
    judge(read_of("secrets/plan.txt"), agent="reader")
    seen("SubagentStart", agent="later")
    verdicts = {agent: judge(OUT, agent=agent).verdict for agent in ("", "reader", "later", "earlier")}
    assert verdicts == dict.fromkeys(("", "reader", "later"), Verdict.BLOCK) | {"earlier": Verdict.ALLOW}


@pytest.mark.parametrize(
    ("team", "personal", "file", "verdict"),
    [
        ({"file_sensitivity": [{"glob": "docs/**", "level": "Confidential"}]}, {}, "docs/guide.md", Verdict.BLOCK),
        ({"file_sensitivity": [{"glob": "docs/**", "level": "Internal"}]}, {}, "docs/guide.md", Verdict.ALLOW),
        (
            {"file_sensitivity": [{"glob": "*.md", "level": "Internal"}], "network_block_at": "Internal"},
            {},
            "README.md",
            Verdict.BLOCK,
        ),
        ({"file_sensitivity": [{"glob": "**", "level": "Public"}]}, {}, "secrets/plan.txt", Verdict.BLOCK),
        ({}, {"file_sensitivity": [{"glob": "secrets", "level": "Public"}]}, "secrets/plan.txt", Verdict.ALLOW),
        ({}, {"network_block_at": "HighlyConfidential"}, "secrets/plan.txt", Verdict.ALLOW),
        ({}, {"enabled": False}, "secrets/plan.txt", Verdict.ALLOW),
    ],
)
def test_levels_are_set_in_config(team, personal, file, verdict, judge, shop):
    config = loaded(shop, {"taint_tracking": team}, taint_tracking=personal)
    judge(read_of(file), config=config)
    assert judge(OUT, config=config).verdict is verdict


def test_past_a_step_limit_only_reading_works(judge, shop):
    config = loaded(shop, taint_tracking={"step_limits": {"Confidential": 5}})
    judge(read_of("secrets/plan.txt"), config=config)
    rules = [judge("ls", config=config).rule_id for _ in range(5)]
    assert rules == ["", "", "", "builtin-taint-step-budget", "builtin-taint-step-limit"]
    assert judge(read_of("README.md"), config=config).verdict is Verdict.ALLOW


def test_a_read_over_ten_megabytes_warns_unless_it_is_of_a_part(judge, shop):
    with (shop.project / "big.csv").open("wb") as file:
        file.truncate(11 << 20)
    whole = (read_of("big.csv"), "cat big.csv")
    parts = (
        Use("Read", {"file_path": "big.csv", "limit": 9}),
        "head big.csv",
        "cat big.csv | tail",
        "cat big.csv > /tmp/a",
    )
    rules = [judge(call, session=str(at)).rule_id for at, call in enumerate((*whole, *parts))]
    assert rules == ["builtin-oversized-read"] * len(whole) + [""] * len(parts)


def test_only_damage_that_the_agent_introduces_counts(judge, shop):
    marked = f"{'<' * 7} a\n1\n{'=' * 7}\n2\n{'>' * 7} b\n"
    shop.write({"a.json": "{1", "b.py": marked * 2})
    assert judge(edit_of("a.json", "1", "2")).rule_id == judge(write_of("b.py", marked)).rule_id == ""


@pytest.mark.parametrize(
    ("on_disk", "old"), [("a\r\nb\r\n", "a\nb"), ("\ufeffa", "a"), ("it\u2019s", "it's"), ("a\r\nb", "a\r\nb")]
)
def test_old_text_is_found_as_the_agent_would_find_it(on_disk, old, judge, shop):
    shop.write({"a.txt": on_disk})
    assert judge(edit_of("a.txt", old, "new")).verdict is Verdict.ALLOW


@pytest.mark.parametrize("key", ["linked_projects", "repo_confinement_allowlist"])
def test_a_person_can_open_a_folder_outside_the_project(key, judge):
    config = Config(Settings(**{key: ("~/Documents",)}))
    assert judge("echo a >> ~/Documents/notes.txt", config=config).verdict is Verdict.ALLOW
    assert judge("echo a >> ~/Documents-2/notes.txt", config=config).verdict is Verdict.BLOCK


def test_a_certificate_and_committed_defaults_may_be_read(judge, shop):
    assert judge(read_of(".env")).verdict is Verdict.BLOCK  # until it is committed, with nothing but a port in it
    shop.commit({"site.pem": "-----BEGIN CERTIFICATE-----\n", ".env.test": "PORT=1\n", ".env.ci": f"A={TOKEN}\n"})
    verdicts = [judge(read_of(name)).verdict for name in ("site.pem", ".env.test", ".env.ci", ".env")]
    assert verdicts == [Verdict.ALLOW, Verdict.ALLOW, Verdict.BLOCK, Verdict.ALLOW]


def test_a_link_does_not_hide_a_file_of_credentials(judge, shop):
    (shop.project / "notes").symlink_to(".env")
    assert judge("cat notes").rule_id == "builtin-sensitive-read"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ('rm -f "$OUT"', Verdict.ALLOW),
        ('rm -f "$LOG_DIR"/*.log', Verdict.ALLOW),
        ('while read f; do rm "$f"; done < list.txt', Verdict.ALLOW),
        ('echo x > "$OUT/a"', Verdict.ALLOW),
        ('rm -rf "$OUT"', Verdict.ASK),
    ],
)
def test_an_unknown_path_is_not_taken_to_lie_in_our_working_folder(command, verdict, judge):
    assert judge(command).verdict is verdict


@pytest.mark.parametrize(
    "runner", ["uv run w.py", "uv run --script w.py", "pdm run w.py", "pipx run w.py", "python3 -m w"]
)
@pytest.mark.parametrize("agent", ["", "helper"])
def test_a_script_of_the_session_is_judged_however_and_by_whomever_it_is_run(runner, agent, judge, shop):
    script = "import shutil\nshutil.rmtree('src')\n"
    judge(write_of("w.py", script))
    shop.write({"w.py": script})
    assert judge(runner, agent=agent).verdict is Verdict.BLOCK
    assert judge(runner, session="another").verdict is Verdict.ASK


@pytest.mark.parametrize(
    ("tool", "verdict"), [("git apply", "block"), ("patch -p1", "block"), ("git apply --check", "allow")]
)
def test_a_diff_in_plain_view_meets_the_file_guards(tool, verdict, judge, shop):
    shop.configure(protected_files=[{"glob": "src/util.py"}])
    diff = "--- a/src/util.py\n+++ b/src/util.py\n@@ -1 +1 @@\n-one\n+two\n"
    assert judge(f"{tool} <<'EOF'\n{diff}EOF", config=ConfigSource(Project(shop.project)).load()).verdict == verdict


def test_a_misspelled_key_does_not_make_a_rule_match_everything(judge, shop):
    shop.configure(rules=[{"id": "a", "tool_match": ["Bash"], "action": "block", "reason": "No.", "pattern": []}])
    config = ConfigSource(Project(shop.project)).load()
    assert "did you mean `patterns`" in config.problems[-1]
    assert judge("ls", config=config).verdict is Verdict.ALLOW
