"""Gates, with either runner, and their commands."""

import json
import re
import time

import pytest

from interlinked_harness.core.project.locations import Project
from tests.gated import CITATIONS, CLEAN, DRAFT, INVENTED, add_gate, declare
from tests.helpers import CONDA_BIN, eventually, require
from tests.in_process import TextCheck


@pytest.fixture
def gated(box, either_runner):
    # With no daemon the checks would say NOT CHECKED after each edit, which these tests are not about.
    skipped = [] if box.has_daemon else ["**"]
    add_gate(box)
    box.configure(skip_paths=skipped)
    return box.enable()


def run_unseen(box, act, **fields):
    """A command whose writes the guard cannot foresee. `act` stands in for it."""
    call = {"tool_name": "Bash", "tool_input": {"command": "./generate"}, "tool_use_id": "shell", **fields}
    assert not box.event("PreToolUse", **call).decision
    act()
    return box.event("PostToolUse", **call).told


def test_a_bad_key_is_refused_after_the_write_and_at_stop_three_times(gated):
    gated.write({"content/drafts/older.md": "Not the agent's: @other\n"})
    assert "gate" not in gated.edit(DRAFT, CLEAN * 2).told.replace(str(gated.project), "")
    told = gated.edit(DRAFT, CLEAN + INVENTED).told
    assert f"{DRAFT}:2: @knuth1985 is not in refs.bib" in told
    assert not re.search("knuth1984|@other", told)
    stops = []
    for number in range(4):
        stops.append(gated.event("Stop", stop_hook_active=number > 0))
        gated.event("UserPromptSubmit", prompt="Some agents pass a refusal on as a prompt.")
    assert [each.decision for each in stops] == ["block", "block", "block", ""]
    assert "@knuth1985" in stops[2].told
    assert "@knuth1985" in stops[3].notice
    assert gated.event("Stop").decision == "block"
    gated.write({DRAFT: CLEAN})
    assert gated.event("Stop", stop_hook_active=True).body == {}


def test_unforeseen_writes_moves_and_subagents(gated):
    gated.write({"notes/part/one.tex": "\n\\cite{moved}"})
    moved = gated.project / "content/drafts/part"
    assert "part/one.tex:2: @moved" in run_unseen(gated, lambda: (gated.project / "notes/part").rename(moved))
    assert "@sub" in run_unseen(gated, lambda: gated.write({DRAFT: "@sub"}), agent_id="helper")
    own = gated.event("SubagentStop", agent_id="helper").told
    assert ("@sub" in own, "@moved" in own) == (True, False)
    gated.write({"content/drafts/late.md": "By a background job: @late"})
    assert re.findall(r"@\w+", gated.event("Stop").told) == ["@late", "@sub", "@moved"]
    assert gated.event("Stop", session_id="another").body == {}


def test_another_sessions_draft_and_the_persons_between_turns_are_not_this_agents(gated):
    assert run_unseen(gated, lambda: gated.edit(DRAFT, INVENTED, session_id="another")) == ""
    assert gated.event("Stop").body == {}
    gated.write({"content/drafts/mine.md": "@todo"})
    assert run_unseen(gated, lambda: None) == ""
    assert gated.event("Stop").body == {}


def test_adding_the_key_to_the_bibliography_does_not_pass(gated):
    for command in ("echo '@book{a,}' >> refs.bib", "sed -i s/4/5/ refs.bib", "mv other.bib refs.bib"):
        assert "builtin-gate-files" in gated.propose(command).told
    assert "builtin-git-force-push" in gated.propose("interlinked gate run -- git push --force").told
    assert not gated.propose("grep knuth refs.bib").decision
    entries = "@book{knuth1984,}\n@book{knuth1985,}\n"
    run_unseen(gated, lambda: gated.write({"refs.bib": entries}))
    gated.write({"refs.bib": entries + "@book{by-the-person,}"})
    told = gated.edit(DRAFT, INVENTED + "@by-the-person").told
    assert re.findall(r"@[\w-]+ \w+", told) == ["@knuth1985 came"]
    assert gated.run("gate", "check").returncode == 1
    assert "knuth1985" in gated.run("gate", "trust").stdout
    assert not gated.event("Stop").decision


@pytest.mark.parametrize("how", ["another session looks first", "interrupted", "created"])
def test_keys_from_an_agents_call_are_doubted_whoever_sees_them_first(gated, how):
    if how == "created":
        (gated.project / "refs.bib").unlink()
    gated.event("PreToolUse", tool_name="Bash", tool_input={"command": "./generate"}, tool_use_id="shell")
    gated.write({"refs.bib": "@book{knuth1984,}\n@book{knuth1985,}\n"})
    if how == "interrupted":
        gated.event("UserPromptSubmit", prompt="Go on.")
    assert "@knuth1985 came" in gated.edit(DRAFT, INVENTED, session_id="another").told


def test_a_session_answers_for_its_bad_key_after_another_has_edited_the_draft(gated):
    gated.edit(DRAFT, INVENTED)
    gated.edit(DRAFT, INVENTED + CLEAN, session_id="another")
    assert gated.event("Stop").decision == "block"


def test_paths_can_be_the_whole_project_with_exceptions(gated):
    gated.write({"content/Makefile": "a:\n\t@echo", "content/a.ipynb": "{}", DRAFT: INVENTED})
    declare(gated, CITATIONS | {"paths": ["./", "!*.ipynb"]})
    assert re.findall(r"@\w+|NOT CHECKED", gated.run("gate", "check").stdout) == ["@knuth1985"]
    for wrong, cause in ({"paths": [str(gated.project)]}, "relative"), ({"bibliography": "a\0.bib"}, "NUL"):
        declare(gated, CITATIONS | wrong)
        checked = gated.run("gate", "check")
        assert (checked.returncode != 0, cause in checked.stdout + checked.stderr) == (True, True)


def test_a_command_gate_runs_only_as_approved_and_an_obstacle_refuses_stop_once(gated):
    style = {"id": "style", "kind": "command", "paths": ["content/drafts/*.md"], "command": "sh style.sh"}
    declare(gated, style)
    gated.write({"style.sh": 'touch ran; ! grep -Hn very "$@"'})
    name = "content/drafts/-n $(a).md"
    assert "interlinked gate trust" in gated.edit(name, "very good\n").told
    first, second = gated.event("Stop"), gated.event("Stop", stop_hook_active=True)
    assert (first.decision, second.decision, "not approved" in second.notice) == ("block", "", True)
    assert not (gated.project / "ran").exists()
    assert "sh style.sh" in gated.run("gate", "trust").stdout
    assert f"{name}:1:very good" in gated.edit(name, "very good\n").told
    assert gated.edit(name, "good\n").told == ""
    assert "builtin-gate-files" in gated.edit("style.sh", "true").told
    declare(gated, style | {"timeout_ms": 100})
    assert "has changed since" in gated.run("gate", "check").stdout
    gated.run("gate", "trust", "style")
    gated.write({"style.sh": "sleep 60"})
    assert "has changed since" in gated.run("gate", "check").stdout
    gated.run("gate", "trust")
    assert "longer than its timeout_ms" in gated.run("gate", "check").stdout


def test_the_warning_about_a_file_that_no_hook_has_seen_leaves_the_exit_code(gated):
    gated.edit(DRAFT, CLEAN * 2)
    assert gated.run("gate", "check").stdout == "The gate citations passes, on 1 file.\n"
    gated.write({DRAFT: CLEAN})
    run = gated.run("gate", "check", "paper.md", "../../refs.bib", "--json", cwd=gated.project / "content/drafts")
    report = json.loads(run.stdout)
    assert (run.returncode, report["unseen"], report["ungated"]) == (0, [DRAFT], ["refs.bib"])


def test_gate_run_makes_no_document_from_a_bad_draft_or_with_gates_that_cannot_be_read(box):
    require((CONDA_BIN / "pandoc").exists(), "pandoc, which `make test` installs")
    add_gate(box)
    render = ("gate", "run", "--", str(CONDA_BIN / "pandoc"), "-C", "--bibliography=refs.bib", DRAFT, "-o", "out.html")
    box.write({DRAFT: INVENTED})
    assert f"{DRAFT}:1: @knuth1985" in box.run(*render).stderr
    box.write({DRAFT: CLEAN})
    declare(box, CITATIONS | {"bibliography": []})
    assert "needs `bibliography`" in box.run(*render).stderr
    declare(box, CITATIONS | {"bibliography": "gone.bib"})
    assert "gone.bib is missing" in box.run(*render).stderr
    assert not (box.project / "out.html").exists()
    declare(box, CITATIONS)
    assert box.run(*render).returncode == 0
    assert "TeXbook" in (box.project / "out.html").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(box, encoding):
    declare(box, CITATIONS | {"kind": "CiteKey", "paths": [".\\Content\\drafts"], "bibliography": ["Refs.BIB"]})
    box.write({"content/drafts/figure.png": "@nothing"})
    (box.project / "Refs.BIB").write_bytes("@Book{a,\r\n title = {Café}\r\n}\r\n".encode(encoding))
    (box.project / "content/drafts/P.MD").write_bytes("```\r\n@code\r\n```\r\n\r\nCafé @a @b\r\n".encode(encoding))
    (gate,) = json.loads(box.run("gate", "check", "--json").stdout)["gates"]
    assert [(fault["key"], fault["line"]) for fault in gate["faults"]] == [("b", 5)]


@pytest.mark.parametrize("fault", ["the store is lost", "git fails", "the project is not enabled"])
def test_a_change_that_no_call_names_is_found_even_if(fault, gated):
    if fault == "the project is not enabled":
        Project(gated.project).manifest_file.unlink()
    gated.write({"content/drafts/older.md": "Not the agent's: @other\n"})
    run_unseen(gated, lambda: None)
    if fault == "the store is lost":
        for each in gated.home.rglob("store.sqlite*"):
            each.unlink()
    elif fault == "git fails":
        gated.write({".git/index": "damaged"})
    late, began = gated.project / "content/drafts/late.md", time.time_ns()
    # A file's time is coarse, and without the store it is all that there is to go by.
    eventually(lambda: late.write_text("By a background job: @late") and late.stat().st_ctime_ns >= began)
    assert re.findall(r"@\w+", gated.event("Stop").told) == ["@late"]


def test_a_gated_draft_that_git_ignores_is_still_no_business_of_the_checks(box):
    add_gate(box)
    TextCheck(box)
    box.enable()
    told = run_unseen(box, lambda: box.write({"content/drafts/a.txt": "BAD @late", "b.txt": "BAD"}))
    assert ("@late" in told, "b.txt:1: BAD" in told, "a.txt:1: BAD" in told) == (True, True, False)


def test_a_gate_does_not_put_a_persons_edit_down_to_a_command_that_never_ran(box):
    add_gate(box)
    TextCheck(box)
    box.enable()
    box.propose("./generate", tool_use_id="denied at the prompt")
    box.write({"persons.txt": "BAD"})
    assert box.edit("notes.md", "fine\n").told == ""


def test_a_gate_leaves_the_changes_of_a_running_command_to_its_own_agent(box):
    add_gate(box)
    TextCheck(box)
    box.enable()

    def write_while_another_agent_edits():
        box.write({"not-utf-8-\udce9.txt": "BAD"})
        box.edit("notes.md", "fine\n", session_id="another")

    assert "NOT CHECKED: 1 changed file" in run_unseen(box, write_while_another_agent_edits)


def test_a_failing_draft_that_is_written_again_unchanged_is_the_agents(gated):
    older = {"content/drafts/older.md": "@other\n"}
    gated.write(older)
    draft = gated.project / "content/drafts/older.md"
    first = draft.stat().st_ctime_ns

    def write_again():
        eventually(lambda: draft.write_text("@other\n") and draft.stat().st_ctime_ns != first)

    assert "@other" in run_unseen(gated, write_again)


def test_a_slow_gate_leaves_the_checks_their_own_time_at_stop(box):
    add_gate(box)
    check = TextCheck(box, stop_wait_ms=5000)
    box.enable()
    box.edit(DRAFT, CLEAN * 2)
    box.edit("a.txt", "BAD\n")
    handle = box.runner.handle

    def handle_slowly(job):
        if job.kind == "gates":
            box.clock.seconds_waited += 6
        return handle(job)

    box.runner.handle = handle_slowly
    check.hold()
    box.write({"a.txt": "BAD again\n"})
    before = box.clock.seconds_waited
    box.event("Stop")
    assert box.clock.seconds_waited - before == pytest.approx(6 + 5)
