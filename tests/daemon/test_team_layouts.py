"""Two developers' daemons, on a server that fails over and in a crowded repository."""

from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.project.locations import Project
from interlinked_harness.team.identity import Identity, identify
from interlinked_harness.team.redis_backend import CROWD, RedisBackend
from scripts.redis_server import PROGRAM, join, teammate_of
from tests.daemon.test_team import THEIRS, known_to, team, try_write
from tests.helpers import eventually, require
from tests.redis_layouts import Watched


def test_teammates_go_on_over_tls_when_a_sentinel_replaces_a_dead_primary(box, tmp_path):
    require(PROGRAM.exists(), "redis-server, from `make tools`")
    box.commit({"a.txt": "a"})
    with Watched(tmp_path) as layout:
        layout.form_with_tls()
        join(box, layout.url, "First")
        with teammate_of(box, layout.url, "Second") as other:
            try_write(box, "a.txt", tool_use_id="before")
            eventually(lambda: known_to(other))
            layout.crash()
            assert THEIRS in try_write(other, "a.txt").told
            try_write(box, "b.txt", tool_use_id="after")
            eventually(lambda: known_to(other) == {"a.txt", "b.txt"})
            shown = eventually(lambda: THEIRS in (text := box.run("team", "status").stdout) and text)
            assert ("rediss+sentinel://127.0.0.1" in shown, "p%40ss" in shown) == (True, False)


def test_in_a_crowd_a_file_that_was_read_is_refused_and_a_blind_write_is_told_afterwards(box, redis):
    box.commit({"read.txt": "a", "shown.txt": "b", "blind.txt": "c"})
    history = identify(Project(box.project), TeamServer(redis.url)).by_history
    names = ["read.txt", "shown.txt", "blind.txt", *(f"other{number}.txt" for number in range(CROWD))]
    for name in names:
        RedisBackend(TeamServer(redis.url), Identity("Another", name, name, history, "")).reserve([name], "agent")
    join(box, redis.url, "First")
    eventually(lambda: team(box)["link"]["crowded"])
    assert not known_to(box)

    box.event("PreToolUse", tool_name="Read", tool_input={"file_path": str(box.project / "read.txt")})
    box.propose("sed -n 1,20p shown.txt")
    eventually(lambda: known_to(box) == {"read.txt", "shown.txt"})
    assert [try_write(box, name).decision for name in names[:3]] == ["deny", "deny", ""]
    eventually(lambda: "refused your reservation of blind.txt" in box.propose("ls").told)
    assert try_write(box, "blind.txt").decision == "deny"
    shown = box.run("team", "status").stdout
    assert ("Many clones are active" in shown, "other7.txt: Another" in shown) == (True, True)
