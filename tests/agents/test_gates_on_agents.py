import pytest

from tests.gated import CLEAN, DRAFT, INVENTED, add_gate


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "opencode2"], indirect=True)
def test_an_invented_key_is_refused_however_it_is_written(agent):
    box = agent.box
    add_gate(box)
    box.run("enable", "--clients", "claude,codex,opencode").check_returncode()
    render = f"{box.bin}/interlinked gate run -- cp {DRAFT} document.txt"
    writes = {
        "": [agent.write("content/drafts/clean.md", CLEAN)],
        "new.md:1: @knuth1985": [agent.write("content/drafts/new.md", INVENTED)],
        "paper.md:2: @knuth1985": agent.append(DRAFT, INVENTED, after=CLEAN),
        "paper.md:3: @shell": [agent.shell(f"echo 'By @shell' >> {DRAFT}")],
        "cp was not run": [agent.shell(render)],
    }
    calls = agent.play([*(step for steps in writes.values() for step in steps), *[{"text": "Done."}] * 5])["calls"]
    heard = (call["heard"] for call in calls if "tool" in call)
    for wanted, steps in writes.items():
        last = [next(heard) for _ in steps][-1]
        assert wanted in last if wanted else "[interlinked" not in last, last
    assert not (box.project / "document.txt").exists()
    if agent.program != "opencode":  # its `run` ends without waiting for plugins
        assert sum("You cannot stop yet" in call["heard"] for call in calls) == 3


@pytest.mark.parametrize("agent", ["codex", "opencode", "opencode2"], indirect=True)
def test_a_patch_of_two_drafts_and_the_skill_that_the_model_is_offered(agent):
    add_gate(agent.box)
    agent.box.run("enable", "--clients", "claude,codex,opencode").check_returncode()
    files = {"content/drafts/good.md": CLEAN, "content/drafts/bad.md": INVENTED}
    patch = agent.patch("".join(f"*** Add File: {name}\n+{text}" for name, text in files.items()))
    if agent.name == "codex":
        (heard,) = agent.heard([patch])
    else:
        key = "name" if agent.program == "opencode" else "id"
        loads = [{"tool": "skill", "input": {key: f"interlinked-gates{end}"}} for end in ("-opencode", "")]
        heard, own, other = agent.heard([patch, *loads], "--model", "gpt-5.4")
        assert ("with `edit`" in own, "gate check" in other) == (True, False), (own, other)
    assert "bad.md:1: @knuth1985" in heard
    assert "good.md:" not in heard
