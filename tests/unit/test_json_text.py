import json
import random

from interlinked_harness.core.syntax import jsonc
from interlinked_harness.core.syntax.json_text import JsonText


def random_value(rng, depth):
    if depth == 0:
        return rng.choice((1.5, None, 'é "}], //', "/* \\", [], {}))
    values = [random_value(rng, rng.randrange(depth)) for _ in range(rng.randrange(3))]
    return rng.choice((values, {f'k"{at}': value for at, value in enumerate(values)}))


def test_appending_then_removing_restores_every_byte():
    rng = random.Random(5)
    for _ in range(500):
        value = {"before": random_value(rng, 2), "list": [random_value(rng, 2)] * rng.randrange(3), "object": {}}
        text = json.dumps(value, indent=rng.choice((None, 1, "\t")), ensure_ascii=False).replace(
            "[]", rng.choice(("[]", "[ ]", "[\n]"))
        )
        text = rng.choice(("", "\ufeff")) + text.replace("\n", rng.choice(("\n", "\r\n"))) + rng.choice(("", "\n"))
        document = JsonText(text)
        document.append(["list"], {"ours": [1]})
        document.append(["object"], 2, key="ours")
        assert document.value == value | {"list": [*value["list"], {"ours": [1]}], "object": {"ours": 2}}
        document.remove(["list", len(value["list"])])
        document.remove(["object", "ours"])
        assert document.text == text


def test_comments_and_trailing_commas_change_nothing():
    rng = random.Random(6)
    for _ in range(300):
        value = {"key": random_value(rng, 3)}
        lines = json.dumps(value, indent=1).split("\n")
        lines[-2] += ","
        assert jsonc.loads("\n".join(line + rng.choice(("", ' // "x', " /* ] */")) for line in lines)) == value
