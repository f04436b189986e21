import json
import shlex

import pytest

from tests.helpers import TOKEN, eventually
from tests.searched import add_files, wait_for_index


@pytest.fixture
def indexed(box):
    add_files(box)
    box.run("enable", "--clients", "claude,codex").check_returncode()
    wait_for_index(box)
    return box


def named(box, command="rg needle", provider="codex"):
    """None if it passes through."""
    new = box.propose(command, provider).body.get("hookSpecificOutput", {}).get("updatedInput")
    return new and set(shlex.split(new["command"])[3:])


def test_every_kind_of_change_is_seen_at_the_next_search(indexed):
    known = {"src/a.py", "src/it's b.txt"}
    assert named(indexed) == known
    indexed.write({"new/untracked.txt": "NEEDLE", "src/0.txt": "needle", "src/a.py": ""})
    assert named(indexed) == {"new/untracked.txt", "src/0.txt", "src/it's b.txt"}
    indexed.git("stash", "--include-untracked")
    assert named(indexed) == known
    (indexed.project / "src").rename(indexed.project / "lib")
    assert eventually(lambda: named(indexed)) == {"lib/a.py", "lib/it's b.txt"}
    indexed.run("harness", "stop").check_returncode()
    indexed.write({"lib/1.txt": "needle"})
    indexed.run("harness", "start").check_returncode()
    assert "lib/1.txt" in eventually(lambda: named(indexed))
    (indexed.project / ".interlinked/index/trigram.bin").write_bytes(b"")
    assert named(indexed) is None
    assert "lib/1.txt" in eventually(lambda: named(indexed))


def files_in_index(box):
    eventually(lambda: box.status()["search"]["state"] == "current")
    return json.loads(box.run("index", "status", "--json").stdout)["fileCount"]


def test_the_index_is_updated_when_a_session_starts(indexed):
    before = files_in_index(indexed)
    indexed.write({"src/new.txt": "hay"})
    indexed.event("UserPromptSubmit", "codex", prompt="Go on.")
    assert files_in_index(indexed) == before
    indexed.event("SessionStart", "codex", session_id="two")
    assert files_in_index(indexed) == before + 1


def test_changed_files_are_folded_into_the_index_once_there_are_more_than_a_hundred(indexed):
    def search_twice():  # the first search learns of the changes, and the second finds that they are too many
        for _ in range(2):
            indexed.propose("rg needle", "codex")

    before = files_in_index(indexed)
    indexed.write({f"src/new-{number}.txt": "hay" for number in range(100)})
    search_twice()
    assert files_in_index(indexed) == before
    indexed.write({"src/last.txt": "needle"})
    search_twice()
    assert files_in_index(indexed) == before + 101
    assert eventually(lambda: named(indexed)) == {"src/a.py", "src/it's b.txt", "src/last.txt"}


def test_what_passes_through_and_what_is_answered(indexed):
    assert named(indexed, "sed -i s/hay/needle/ src/1.txt && rg needle") is None
    indexed.event("Stop", "codex")
    assert [bool(indexed.propose("rg hay", "codex").told) for _ in range(2)] == [True, False]
    assert named(indexed, provider="claude") is None  # nothing shows what its shell runs
    indexed.write({".env": "PASSWORD=haystack\n", "src/2.txt": f"haystack {TOKEN}\n"})
    assert (named(indexed, "rg haystack"), named(indexed, "rg --hidden -g '!.git' haystack")) == ({"src/2.txt"}, None)

    def grep(**arguments):
        return indexed.event("PreToolUse", tool_name="Grep", tool_input={"output_mode": "content", **arguments})

    answered = grep(pattern="haystack", path="src")
    assert "Searched 1 candidate file (from 42 total, 2.38% selectivity)" in answered.told
    assert ("src/2.txt:1:haystack [masked by interlinked:" in answered.told, TOKEN in answered.told) == (True, False)
    assert (answered.decision, indexed.status()["recent_refusals"]) == ("deny", [])
    assert "builtin-sensitive-read" in grep(pattern="haystack", path=".env").told
    indexed.write({".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(x)", "Read(./src/**)"]}})})
    assert not grep(pattern="haystack", path="src").decision


def test_the_commands(box):
    def ask(*arguments):
        return json.loads(box.run("index", *arguments, "--json").stdout)

    add_files(box)
    assert (ask("status"), box.run("index", "update").returncode) == ({"exists": False}, 1)
    assert "not enabled" in box.run("index", "build", "--cwd", str(box.project / "src"), cwd=box.home).stdout
    box.write({"new.txt": "nexdle"})
    assert ask("update")["fileCount"] == 46
    assert ask("status") == {"exists": True} | json.loads((box.project / ".interlinked/index/meta.json").read_text())
    assert ask("query", "--regex", "ne[x]dle|missing")["candidates"] == ["new.txt"]
    assert box.git("status", "--porcelain") == "?? new.txt\n"
    box.run("enable", "--clients", "claude").check_returncode()
    box.run("disable", "--uninstall").check_returncode()
    assert not (box.project / ".interlinked").exists()
