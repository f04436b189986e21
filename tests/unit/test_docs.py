import json
import re

import jsonschema
import pytest

from interlinked_harness.checks import index
from interlinked_harness.core.config.json_schema import json_schema
from interlinked_harness.core.config.layers import read_layer
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.guard import rule_index
from interlinked_harness.guard.rules import catalog
from scripts import reference
from tests.helpers import ROOT

CONFIGURATION = (ROOT / "docs/configuration.md").read_text()
EXAMPLES = re.findall(r"```json\n(.*?)```", CONFIGURATION + (ROOT / "docs/custom-rules.md").read_text(), re.S)


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `make docs`"


def test_the_rule_index_is_current():
    assert rule_index.FILE.read_text() == catalog.index(), "run `make docs`"


def test_the_check_index_is_current():
    assert index.FILE.read_text() == reference.check_index(), "run `make docs`"


def test_the_schema_is_current_and_tells_good_files_from_bad():
    assert reference.SCHEMA.read_text().strip() == json_schema(), "run `make docs`"
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    for example in EXAMPLES:
        validator.validate(json.loads(example))
    assert not validator.is_valid({"rules": [{"id": "a", "tool_match": [], "action": "explode", "reason": ""}]})


def test_every_file_that_the_architecture_page_names_exists():
    named = set(re.findall(r"`([\w/]+/(?:\w+\.(?:py|json|sh|c))?)`", (ROOT / "docs/architecture.md").read_text()))
    missing = {name for name in named if not any((top / name).exists() for top in (ROOT, ROOT / "interlinked_harness"))}
    assert len(named) > 50
    assert missing == {"agents/acme.py", "shop/cart.py"}, "which are the page's examples"


def test_every_key_is_documented():
    assert [key for key in Settings.__struct_fields__ if f"`{key}" not in CONFIGURATION] == []


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_file_loads(example, tmp_path):
    (tmp_path / "example.json").write_text(example)
    layer = read_layer(tmp_path / "example.json", committed=False)
    assert layer.values
    assert layer.unknown == []
