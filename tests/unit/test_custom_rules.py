"""Rules, protected files and reminders from config. No command in this file is ever run."""

import json
import os
import random
import shutil
import subprocess

import pytest
from msgspec import structs

from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.config.js_regex import compiled
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.pace import Outsized, Place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.guard.rule import Use, edit_of, read_of, write_of
from tests.helpers import TOKEN, require

TEAM, PERSONAL = ".interlinked/guard-rules.json", ".interlinked/guard-rules.local.json"
RUNAWAY = {"field": "command", "regex": "^(a|aa)+$"}


def rule(*patterns, **keys):
    patterns = [{"field": "command", "regex": each} if isinstance(each, str) else each for each in patterns]
    return {"id": "mine", "tool_match": ["Bash"], "action": "block", "reason": "Why.", "patterns": patterns} | keys


@pytest.fixture
def load(shop):
    def loaded(file=TEAM, **document):
        shop.write({TEAM: "{}"} | {file: json.dumps(document)})
        return ConfigSource(Project(shop.project)).load()

    return loaded


@pytest.fixture
def fires(judge, load):
    """For each call in turn, whether the rule fires."""

    def results(custom, *calls, **options):
        config = load(rules=[custom])
        assert config.problems == ()
        return [judge(call, config=config, **options).rule_id == "mine" for call in calls]

    return results


def test_a_refusal_names_the_rule_the_part_and_the_suggestion(judge, load):
    answer = judge("ls && make ship", config=load(rules=[rule("^make ship", suggestion="Use CI.")]))
    assert answer.reason.splitlines()[:3] == ["[interlinked:mine] Why.", "Matched: make ship", "Use CI."]


def test_a_negated_pattern_spares_only_its_own_command(fires):
    custom = rule("alembic upgrade", {"field": "command", "regex": " --sql( |$)", "negate": True})
    calls = ("ALEMBIC upgrade head", "alembic upgrade head --sql", "alembic upgrade a --sql; alembic upgrade b")
    assert fires(custom, *calls) == [True, False, True]


def test_executed_only_ignores_mentions_and_sees_into_shells(fires):
    custom = rule({"field": "command", "regex": r"make ship|curl \S+ \| jq", "executed_only": True})
    run = ("bash -c 'make ship'", "make 'ship'", "curl a | jq")
    said = (
        "git commit -m 'make ship'",
        "echo make ship",
        "ls # make ship",
        "cat <<E\nmake ship\nE",
        "echo 'curl a | jq'",
    )
    assert fires(custom, *run, *said) == [True] * len(run) + [False] * len(said)


def test_strip_wrappers(fires):
    custom = rule({"field": "command", "regex": "^make ship", "strip_wrappers": True})
    assert fires(custom, "sudo env A=1 make ship", "\\make ship", "remake ship") == [True, True, False]


def test_empty_flags_mind_the_case(fires):
    assert fires(rule({"field": "command", "regex": "Ship", "flags": ""}), "Ship", "ship") == [True, False]


def test_a_rule_for_file_tools_meets_patches_and_the_shell_too(fires, shop):
    custom = rule({"field": "content", "regex": "debugger"}, tool_match=["write"], file_extensions=["TS"])
    patch = Use("apply_patch", {"command": "*** Begin Patch\n*** Add File: a.ts\n+debugger\n*** End Patch"})
    shop.write({"old.ts": "debugger\n"})
    calls = (write_of("a.ts", "debugger"), patch, "echo debugger > a.ts", write_of("a.py", "debugger"))
    assert fires(custom, *calls, "printf 'debugger\\nmore\\n' > old.ts") == [True, True, True, False, False]


def test_a_dotted_field_of_an_mcp_tool(fires):
    custom = rule({"field": "target.env", "regex": "^prod"}, tool_match=["mcp__deploy__*"])
    calls = [
        Use(f"mcp__{server}__run", {"target": {"env": env}})
        for server, env in (("deploy", "prod"), ("deploy", "qa"), ("x", "prod"))
    ]
    assert fires(custom, *calls) == [True, False, False]


@pytest.mark.parametrize(
    ("keys", "hit", "miss"),
    [
        ({"keywords": ["Ship"]}, "make ship", "make shipment"),
        ({"tool_match": ["*"], "tool_externality": ["external_action"]}, "git push", "git status"),
        ({"tool_match": ["*"], "tool_externality": ["pure_read"]}, read_of("README.md"), "ls"),
        ({"tool_match": ["Edit"], "active_when": {"file_scope": "^src/"}}, edit_of("src/app.py", "two", "2"), "ls"),
        (
            {"patterns": [{"field": "command", "regex": r"wipe (?<f>\S+)", "nonempty_file_group": "f"}]},
            "x wipe README.md",
            "x wipe no",
        ),
    ],
)
def test_keys_that_narrow_a_rule(keys, hit, miss, fires):
    assert fires(rule(**keys), hit, miss) == [True, False]


def test_roles_and_agents(fires):
    assert fires(rule(applies_to_roles=["subagent"]), "ls") + fires(
        rule(applies_to_roles=["subagent"]), "ls", agent="a"
    ) == [False, True]
    only_codex = rule(active_when={"agent_source": "codex"})
    assert fires(only_codex, "ls") + fires(only_codex, "ls", provider="codex") == [False, True]


def test_a_rule_expires(fires, shop):
    assert fires(rule(expires_at="2020-01-01T00:00:00Z"), "ls") + fires(rule(expires_at="2999-01-01"), "ls") == [
        False,
        True,
    ]
    assert fires(rule(expires_after="1d"), "ls") == [True]
    os.utime(next(Project(shop.project).state.glob("first-loaded-*")), (0, 0))
    assert fires(rule(expires_after="1d"), "ls") == [False]


def test_requires_prior_looks_back_over_its_window(fires):
    custom = rule("^make ship", requires_prior={"bash_match": "pytest", "within_last_n": 2})
    assert fires(custom, "make ship", "pytest -q", "make ship", "ls", "make ship") == [True, False, False, False, True]


@pytest.mark.parametrize(
    ("keys", "earlier"),
    [
        ({"forbids_after": {"file_read": "docs/*.md"}}, read_of("docs/guide.md")),
        ({"forbids_after": {"verification_kind": "test"}}, "npm run test:unit"),
        ({"forbids_after": {"tool": "Web"}}, Use("WebFetch", {"url": "https://example.com"})),
        ({"active_when": {"after_command": {"pattern": "^git fetch"}}}, "git fetch"),
    ],
)
def test_a_rule_that_an_earlier_call_wakes(keys, earlier, fires):
    assert fires(rule("^make ship", **keys), "make ship", earlier, "make ship") == [False, False, True]


def test_a_condition_that_we_cannot_see_is_reported(judge, load):
    config = load(rules=[rule(active_when={"skill": "release"})])
    assert judge("ls", config=config).verdict is Verdict.ALLOW
    assert "active_when.skill" in config.problems[0]


def test_a_runaway_regex_leaves_the_front_at_once_and_ends_in_a_question(judge, load):
    config = load(rules=[rule(RUNAWAY)])
    with pytest.raises(Outsized):
        judge("a" * 60 + "!", config=config, place=Place.EVENT_LOOP)
    answer = judge("a" * 60 + "!", config=config)
    assert (answer.verdict, answer.rule_id, "NOT CHECKED" in answer.reason) == (Verdict.ASK, "mine", True)
    assert judge("a" * 60 + "!; git reset --hard", config=config).rule_id == "builtin-git-reset-hard"


@pytest.mark.parametrize(
    ("custom", "named"),
    [
        (rule("("), "rules[0].patterns[0]"),
        (rule("((a{999}){999}){999}"), "repeats"),
        (rule({"field": "command", "regex": "a", "flags": "x"}), "flag"),
        (rule(action="rewrite"), "rewrite"),
        (rule(action="explode"), "rules[0].action"),
        (rule(expires_at="soon"), "soon"),
        (rule(expires_after="soon"), "expires_after"),
    ],
)
def test_a_bad_rule_is_named(custom, named, load):
    assert named in load(rules=[custom]).problems[0]


def test_choices_in_any_letter_case(fires):
    assert fires(rule("ship", action="Block", trigger="pretooluse", severity="HIGH"), "ship") == [True]


def test_regexes_mean_what_they_do_in_javascript():
    require(shutil.which("node"), "node")
    atoms = [
        r"a",
        r"b",
        r".",
        r"\d",
        r"\w",
        r"\s",
        r"\b",
        r"\e",
        r"\/",
        r"\-",
        r"[^]",
        r"[]",
        r"[ab]",
        r"[^a]",
        r"[[a]",
        r"[\]a]",
        r"{e}",
        r"{,2}",
        r"}",
        r"(?<n>a)\k<n>",
        r"(?<=a+)",
        r"(?!b)",
        r"(a|b)",
        r"\cJ",
        r"\x41",
        r"^",
    ]
    rng = random.Random(1)
    sources = {
        "".join(rng.sample(atoms, rng.randrange(1, 4))) + rng.choice(("", "", "a{2}", "b*?")) for _ in range(400)
    }
    cases = [(each, text) for each in sorted(sources) for text in ("aab", "a{e}", "A1 /-e", "[a]\n", "b{,2}}", "")]
    script = """const found = ([p, t]) => { try { return RegExp(p).exec(t)?.[0] ?? null } catch { return false } }
        console.log(JSON.stringify(JSON.parse(fs.readFileSync(0)).map(found)))"""
    expected = json.loads(
        subprocess.run(
            ["node", "-e", script], input=json.dumps(cases), capture_output=True, text=True, check=True
        ).stdout
    )
    valid = {case: found for case, found in zip(cases, expected, strict=True) if found is not False}
    assert len(valid) > 1500
    assert {(source, text): (m := compiled(source).search(text)) and m[0] for source, text in valid} == valid


def rewriting(match, replace):
    return rule(match, action="rewrite", rewrite={"field": "command", "match": match, "replace": replace})


def test_a_personal_rewrite_keeps_the_rest_of_the_input_and_tells_the_agent(judge, load):
    config = load(PERSONAL, rules=[rewriting(r"^npm (\w+)", "pnpm $1")])
    answer = judge({"command": "npm test", "timeout": 5}, config=config)
    assert (answer.verdict, answer.rewritten) == (Verdict.ALLOW, {"command": "pnpm test", "timeout": 5})
    assert "It runs as: pnpm test" in answer.context[0]


def test_what_a_rewrite_makes_is_judged(judge, load):
    answer = judge("git push", config=load(PERSONAL, rules=[rewriting("push", "$& -f")]))
    assert (answer.rule_id, answer.rewritten) == ("builtin-git-force-push", None)


@pytest.mark.parametrize(
    ("replace", "enabled", "applies"),
    [
        ("pytest -q", True, True),
        ("pytest -q", False, False),
        ("./pytest", True, False),
        ("pytest; ./x", True, False),
        ("A=1 pytest", True, False),
    ],
)
def test_a_committed_rewrite_may_only_adjust_arguments_in_an_enabled_project(replace, enabled, applies, judge, load):
    answer = judge("pytest", config=structs.replace(load(rules=[rewriting("^pytest$", replace)]), enabled=enabled))
    expected = (Verdict.ALLOW, {"command": replace}) if applies else (Verdict.BLOCK, None)
    assert (answer.verdict, answer.rewritten) == expected


LEDGER = {
    "glob": "*.lock.txt|billing/ledger/**",
    "operations": ["Write", "edit", "Delete"],
    "reason": "Finance owns it.",
}


@pytest.mark.parametrize(
    "call",
    [
        write_of("billing/ledger/new.csv", "x"),
        edit_of("billing/ledger/2026.csv", "x", "y"),
        write_of("Billing/Ledger/2026.csv", "x"),
        write_of("deep/down/a.lock.txt", "x"),
        "cd billing && sed -i s/x/y/ */*.csv",
        "echo y >> shortcut/2026.csv",
        "cp README.md billing/ledger/",
        "mv billing accounts",
        "git rm -r billing",
        "rm billing/ledger/2026.csv",
        "python3 -c \"open('billing/ledger/2026.csv', 'a').write('y')\"",
        Use("apply_patch", {"command": "*** Begin Patch\n*** Delete File: billing/ledger/2026.csv\n*** End Patch"}),
    ],
    ids=range(12),
)
def test_a_protected_file_is_protected_from_every_tool(call, judge, load, shop):
    shop.write({"billing/ledger/2026.csv": "x\n"})
    (shop.project / "shortcut").symlink_to("billing/ledger")
    answer = judge(call, config=load(protected_files=[LEDGER]))
    assert (answer.rule_id, "Finance owns it." in answer.reason) == ("protected-file", True)


def test_only_the_listed_operations_are_stopped(judge, load):
    config = load(protected_files=[LEDGER, {"glob": "docs", "operations": ["Read"]}])
    calls = ("cat billing/ledger/a", write_of("billing/other.csv", "x"), "head docs/guide.md", read_of("docs/guide.md"))
    assert [judge(call, config=config).rule_id for call in calls] == ["", "", "protected-file", "protected-file"]


def test_an_entry_can_stop_only_secrets(judge, load):
    config = load(protected_files=[{"glob": "*.cfg", "check": "secrets", "reason": "Use the vault."}])
    assert judge(write_of("a.cfg", "x"), config=config).rule_id == ""
    assert judge(write_of("a.cfg", TOKEN), config=config).verdict is Verdict.BLOCK


def test_a_teams_list_adds_to_the_defaults(judge, load):
    config = load(protected_files=[], project_specific={"protected_paths": ["tools/"], "protected_reason": "Ours."})
    assert "protected_files" in config.problems[0]
    assert judge("rm .github/workflows/ci.yml", config=config).rule_id == "protected-file"
    assert "Ours." in judge(write_of("tools/new.sh", "x"), config=config).reason


def test_reminders(judge, load):
    once = {"glob": "src/app.py", "operations": ["Edit"], "message": "Run make openapi."}
    config = load(file_reminders=[once, {"glob": "*.md", "message": "Keep it short.", "once_per_session": False}])

    def told(call, **options):
        return "".join(judge(call, config=config, **options).context)

    assert told(read_of("src/app.py")) == ""
    edits = [told("sed -i s/a/b/ src/app.py", session=session) for session in ("one", "one", "two")]
    assert ["Run make openapi." in each for each in edits] == [True, False, True]
    assert ["Keep it short." in told(read_of("README.md")) for _ in range(2)] == [True, True]


def test_a_team_cannot_loosen_the_newer_keys(load):
    loose = {
        "repo_confinement_allowlist": ["/"],
        "taint_tracking": {"enabled": False, "network_block_at": "highlyconfidential"},
        "curl_mcp_detection": {"enabled": "false", "escalate_after": 99},
        "checkpoints": {"enabled": False, "every_edits": 999, "timeout_ms": 1},
    }
    config = load(**loose)
    assert config.settings == type(config.settings)()
    assert config.problems[0].count(", ") == 8
    assert load(PERSONAL, **loose).settings.checkpoints.enabled is False
