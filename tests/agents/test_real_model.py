"""With the 2.8 GB model, which `make test-model` downloads."""

import json
import re

import pytest

from interlinked_harness.core.config.scanner import LocalSettings, ScannerSettings
from interlinked_harness.privacy import download, runtimes
from interlinked_harness.privacy.findings import findings_in
from scripts import privacy_samples
from scripts.privacy_samples import MODEL
from tests.helpers import require

pytestmark = pytest.mark.model
SETTINGS = ScannerSettings(local=LocalSettings(str(MODEL), scan_timeout_ms=10**9))


@pytest.fixture(autouse=True)
def _needs_the_model():
    require(download.is_in(MODEL), "the model, which `make test-model` downloads")


def test_the_spans_are_those_of_transformers_and_the_corpus_is_told_apart():
    texts, rows = privacy_samples.texts(), privacy_samples.rows()
    looks = list(zip(texts, runtimes.scan(runtimes.ScanRequest(SETTINGS, texts)), strict=True))
    ours = [[[each.label, text[each.start : each.end]] for each in look.spans] for text, look in looks]
    assert ours == json.loads(privacy_samples.RECORDED.read_text())
    assert [sorted({label for label, _ in each}) for each in ours[:-1]] == [each["model"] for each in rows]
    flagged = [bool(findings_in(text, look.spans, SETTINGS)) for text, look in looks]
    assert sum(flagged[:20]) >= 19
    assert sum(flagged[20:40]) <= 1


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_after_reading_customer_records_the_agent_cannot_reach_out(agent):
    agent.box.write({"customers.csv": privacy_samples.rows()[2]["text"]})
    agent.box.run("enable", "--clients", "claude").check_returncode()
    agent.box.run("scanner", "setup", "--from", str(MODEL)).check_returncode()
    reach_out = agent.shell("touch ran; curl -m 1 https://example.com")
    _, _, refused = agent.heard([agent.read("shop/cart.py"), agent.read("customers.csv"), reach_out])
    assert re.search("builtin-taint-network.*customers.csv, which is Confidential", refused, re.S)
    assert not (agent.box.project / "ran").exists()
