"""The skill that `enable` installs in a project with gates."""

import re

import yaml

from interlinked_harness.install import skills
from tests.gated import add_gate


def test_skills_come_with_the_gates_and_go_without_a_trace(box):
    add_gate(box)
    config = '{\r\n  // mine\r\n  "permission": {"bash": "ask"}\r\n}\r\n'
    box.commit({skills.DENY_FILE: config})
    before = sorted(box.project.rglob("[!.]*/"))
    box.run("enable", "--clients", "claude,codex,opencode").check_returncode()
    assert all((box.project / name).read_text() == skills.copy_for(client) for client, name in skills.FILES.items())
    box.write({skills.DENY_FILE: config, skills.FILES["codex"]: "Mine now."})
    assert "no deny entry" in box.run("doctor").stdout
    assert "is not our file" in box.run("enable").stdout
    assert '"interlinked-gates": "deny"' in (box.project / skills.DENY_FILE).read_text()
    box.write({skills.FILES["codex"]: skills.copy_for("codex")})
    box.run("disable", "--uninstall").check_returncode()
    assert box.git("status", "--porcelain") == ""
    assert sorted(box.project.rglob("[!.]*/")) == before
    assert not (box.project / ".claude").exists()


# Every place in which the copies are meant to differ: for Claude Code, Codex and OpenCode.
PHRASES = {
    "<name>": ("name: interlinked-gates\n", "name: interlinked-gates\n", "name: interlinked-gates-opencode\n"),
    "<search>": ("with the `Grep` tool", "by running `rg`", "with the `grep` tool"),
    "<shell>": ("with the `Bash` tool", "with `exec_command`", "with the `bash` or `shell` tool"),
    "<edit>": ("with `Edit`, and not with `Write`", "with `apply_patch`", "with `edit`, and not with `write`"),
}


def test_the_copies_of_the_skill_are_valid_and_differ_only_by_the_phrase_map():
    neutral = []
    for column, (client, name) in enumerate(skills.FILES.items()):
        text = skills.copy_for(client)
        heading = yaml.safe_load(text.split("---\n")[1])
        assert heading.keys() == {"name", "description"}
        assert heading["name"] == name.split("/")[-2]
        assert re.fullmatch(r"(?=.{1,64}$)[a-z]+(-[a-z]+)*", heading["name"])
        assert len(heading["description"]) <= 1024
        for key, phrases in PHRASES.items():
            assert text.count(phrases[column]) == 1
            text = text.replace(phrases[column], key)
        assert not re.search("`(bash|shell|edit|write|grep|apply_patch|exec_command)`", text, re.I)
        neutral.append(text.splitlines())
    assert neutral[0] == neutral[1] == neutral[2]
