"""A teammate who has not upgraded shares one Redis server with one who has."""

import json

from scripts.redis_server import join
from tests.daemon.test_team import THEIRS, known_to, try_write
from tests.helpers import eventually
from tests.released.installs import ask_installed
from tests.sandbox import Sandbox


def test_the_release_and_today_hear_each_other(box, redis, release, tmp_path):
    box.commit({"a.txt": "a"})
    join(box, redis.url, "Today")
    with Sandbox(tmp_path / "older").stopping() as older:
        release.install(older)
        older.git("pull", str(box.project), "main")
        join(older, redis.url, "Release")
        # Both listen on one channel, so neither has to wait for its next listing.
        eventually(lambda: [count for _, count in _listeners(redis)] == [2])
        for holder, other, name in ((older, box, "old.txt"), (box, older, "new.txt")):
            try_write(holder, name)
            eventually(lambda other=other, name=name: known_to(other) == {name})
            assert THEIRS in try_write(other, name).told
            holder.event("SessionEnd")
            eventually(lambda other=other: not known_to(other))
        for each in (box, older):
            eventually(lambda each=each: _refused(each) == {"Today", "Release"})

        pattern = {"field": "command", "regex": "^deploy"}
        rule = {
            "id": "no-deploy",
            "action": "block",
            "tool_match": ["Bash"],
            "patterns": [pattern],
            "reason": "Frozen.",
        }
        box.write({"rules.json": json.dumps({"rules": [rule]})})
        ask_installed(box, "team", "rules", "push", "rules.json")
        eventually(lambda: "Frozen." in older.propose("deploy now").told)


def _listeners(redis):
    return redis.client.pubsub_numsub(*redis.client.pubsub_channels())


def _refused(box):
    return {each["developer"] for each in ask_installed(box, "team", "status")["recent_refusals"]}
