"""Real daemons keep to one memory budget, and lose no error for it."""

import json

from tests.helpers import GOOD, TYPE_ERROR, eventually


def test_a_checker_starts_at_enable_and_is_stopped_for_the_budget(warm):
    def checkers():
        return [each["state"] for each in warm.status()["pools"]["checkers"]["workers"]]

    eventually(lambda: checkers() == ["idle"])
    warm.write({"../.config/interlinked/guard-rules.local.json": json.dumps({"memory_budget_mb": 100})})
    eventually(lambda: not checkers())
    report = json.loads(warm.run("status", "--all", "--json").stdout)
    assert (report["memory_budget_mb"], report["daemons"][0]["warm_checkers"]) == (100, 0)
    assert "Their memory budget is 100 MB (memory_budget_mb). To stay within it" in warm.run("status", "--all").stdout
    warm.edit("shop/cart.py", GOOD + TYPE_ERROR)
    assert "shop/cart.py:3" in warm.event("Stop").told
