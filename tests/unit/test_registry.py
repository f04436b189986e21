"""What is known about an agent stands in its declaration, and everything else is derived from the registry."""

import ast
import re
import subprocess
import sys

from interlinked_harness.agents.registry import FOLDER_VARIABLES, PROVIDERS, ends_session
from interlinked_harness.hook import daemon
from tests.helpers import ROOT

# The files outside agents/ whose code may spell an agent's name, each with the reason.
EXCEPTIONS = {
    "hook/relay.py": "the frozen table for released launchers, and the default runner",
    "pipeline/stages.py": "lists the modules that are imported late",
    "search/claude.py": "imitates Claude Code's own search",
    "search/searcher.py": "chooses that imitation",
    "cli/try_call.py": "composes a payload in Claude Code's format",
    "transactions/judging.py": "composes a call in Claude Code's terms",
    "checks/dependencies/references.py": "names of models",
    "checks/inline/patterns/js_waiting.py": "a database cursor",
    "graph/documents.py": "names of instruction files, whichever agents we support",
    "guard/credential_files.py": "credential files of many programs",
    "guard/rules/process_killing.py": "programs of many kinds that a broad kill would hit",
    "guard/rules/cloud_resources.py": "AWS has a program called copilot",
    "guard/rules/shipping.py": "AWS has a program called copilot",
    "guard/rules/kept_by_agents.py": "names of instruction files, whichever agents we support",
    "guard/printing.py": "vendors whose names are in the names of secret variables",
    "privacy/machine_values.py": "a database cursor, and the prefix of a payment's id",
}
# Examples of rules and checks, and of commands in --help, may name an agent anywhere.
EXAMPLES = ("matches", "flags", "ignores", "epilog", "help")


def spelled_in(node):
    """Yield the strings and the imported modules in some code, apart from docstrings and examples."""
    if isinstance(node, ast.keyword) and node.arg in EXAMPLES:
        return
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield str(node.value)
    if isinstance(node, ast.ImportFrom) and ".agents" in (node.module or ""):
        yield from (f"{node.module}.{each.name}" for each in node.names)
    for child in ast.iter_child_nodes(node):
        yield from spelled_in(child)


def test_no_agent_is_named_outside_its_declaration():
    words = {*PROVIDERS, *FOLDER_VARIABLES}
    for provider in PROVIDERS.values():
        words.update(provider.variables.session, provider.programs)
    pattern = re.compile(rf"(?<![a-z])(?:{'|'.join(map(re.escape, words))})(?![a-z])", re.I)
    found = {}
    for package in (ROOT / "interlinked_harness", ROOT / "workers/interlinked_workers"):
        for file in package.rglob("*.py"):
            name = str(file.relative_to(package))
            if name.startswith("agents/") or name in EXCEPTIONS:
                continue
            if texts := [text for text in spelled_in(ast.parse(file.read_text())) if pattern.search(text)]:
                found[name] = texts
    assert found == {}
    for name in ("relay.c", "launcher.sh"):
        text = (ROOT / "interlinked_harness/hook" / name).read_text()
        assert pattern.findall(text.replace('"--runner", "claude-code"', "")) == []


def test_the_events_that_end_a_session():
    endings = {(name, event) for name, each in PROVIDERS.items() for event in each.hooks if ends_session(name, event)}
    assert endings >= {
        ("claude", "SessionEnd"),
        ("codex", "SessionEnd"),
        ("gemini", "SessionEnd"),
        ("copilot", "sessionEnd"),
        ("cursor", "sessionEnd"),
        ("pi", "session_shutdown"),
    }
    assert not ends_session("codex", "Interrupt")
    assert not ends_session("claude", "Stop")
    assert not ends_session("claude", "unheard of")
    assert not ends_session("nobody", "SessionEnd")


def test_the_daemon_inherits_no_variable_of_an_agent(monkeypatch):
    names = {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "CLAUDECODE", "PI_SESSION_ID", *FOLDER_VARIABLES}
    for name in (*names, "PIP_INDEX_URL"):
        monkeypatch.setenv(name, "set")
    assert names.isdisjoint(daemon.environment())
    assert "PIP_INDEX_URL" in daemon.environment()


def test_only_one_agent_has_a_deny_file_since_the_manifest_records_one():
    assert len([each for each in PROVIDERS.values() if each.skill and each.skill.deny_file]) == 1


def test_the_hook_loads_the_agents_without_what_only_other_commands_need():
    code = "import sys, interlinked_harness.agents.payload, interlinked_harness.hook.daemon; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True, check=True)
    assert {"tomllib", "plistlib", "xml", "wcmatch"}.isdisjoint(run.stdout.split())
