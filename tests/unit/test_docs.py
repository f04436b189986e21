import re

from interlinked_harness.config.layers import read_layer
from interlinked_harness.config.schema import Settings
from scripts import reference
from tests.helpers import ROOT

CONFIGURATION = (ROOT / "docs/configuration.md").read_text()


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `make docs`"


def test_every_key_is_documented():
    assert [key for key in Settings.__struct_fields__ if f"`{key}" not in CONFIGURATION] == []


def test_the_example_file_loads(tmp_path):
    (tmp_path / "example.json").write_text(re.search(r"```json\n(.*?)```", CONFIGURATION, re.S)[1])
    layer = read_layer(tmp_path / "example.json", committed=False)
    assert layer.values
    assert layer.unknown == []
