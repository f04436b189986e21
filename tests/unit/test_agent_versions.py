import json

import pytest

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.diagnosis.versions import version_items
from tests.helpers import ROOT


def add_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("agent", "program", "printed", "health"),
    [
        ("claude", "claude", "2.1.99 (Claude Code)", "warn"),
        ("claude", "claude", "2.2.0 (Claude Code)", "pass"),
        ("codex", "codex", "codex-cli 0.153.0", "warn"),
        ("codex", "codex", "codex-cli 0.177.3", "pass"),
        ("codex", "codex", "no number", "warn"),
        ("copilot", "copilot", "GitHub Copilot CLI 0.0.420.", "warn"),
        ("gemini", "gemini", "0.9.0", "warn"),
        ("gemini", "gemini", "1.0.0-preview.1", "pass"),
        ("pi", "pi", "0.73.1", "warn"),
        ("opencode", "opencode", "1.19.5", "pass"),
        ("opencode", "opencode2", "opencode v2.0.1", "warn"),
        ("cursor", "cursor", "3.21.16", "pass"),
        ("cursor", "cursor", "2.4.0", "warn"),
        ("cursor", "cursor-agent", "2025.09.18-7ae6800", "warn"),
    ],
)
def test_a_version_is_compared_with_its_own_line_of_releases(tmp_path, monkeypatch, agent, program, printed, health):
    add_program(tmp_path / program, f"echo '{printed}'")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [each.health for each in version_items(PROVIDERS[agent])] == [health]


@pytest.mark.parametrize(("packaged", "reported"), [("1.0.200", "1.0.200"), ("1.0.1", "1.0.150")])
def test_a_program_is_started_only_if_its_package_is_too_old(tmp_path, monkeypatch, packaged, reported):
    package = tmp_path / "node_modules/@github/copilot"
    add_program(package / "bin/start", "echo 1.0.150")
    (package / "package.json").write_text(json.dumps({"version": packaged}))
    (tmp_path / "copilot").symlink_to(package / "bin/start")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [each.detail for each in version_items(PROVIDERS["copilot"])] == [f"{tmp_path}/copilot is {reported}."]


def test_a_program_that_came_with_a_clone_is_not_run(tmp_path, monkeypatch):
    add_program(tmp_path / "bin/codex", "echo 0.1.0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "bin")
    assert list(version_items(PROVIDERS["codex"])) == []


def test_every_agent_has_a_known_version_and_the_tests_run_none_that_is_older():
    tools = json.loads((ROOT / "tests/tools/package.json").read_text())
    pinned = tools["dependencies"] | tools["optionalDependencies"]
    packages = {
        "claude": ["@anthropic-ai/claude-code"],
        "codex": ["@openai/codex"],
        "opencode": ["opencode-linux-x64", "@opencode/cli-linux-x64"],
        "gemini": ["@google/gemini-cli"],
        "copilot": ["@github/copilot"],
        "pi": ["@earendil-works/pi-coding-agent"],
    }
    assert all(each.known_versions for each in PROVIDERS.values())
    for agent, names in packages.items():
        for known, name in zip(PROVIDERS[agent].known_versions, names, strict=True):
            assert [*map(int, known.split("."))] <= [*map(int, pinned[name].split("."))], agent
