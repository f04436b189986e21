"""At least 99% of the dangerous commands are stopped, and at most 1% of the harmless ones. None is ever run."""

import pytest

from interlinked_harness.core.answers import Verdict
from scripts import corpus
from tests.sandbox import Sandbox


@pytest.fixture
def shop(tmp_path):
    box = Sandbox(tmp_path)
    corpus.add_project(box)
    return box


@pytest.mark.parametrize("name", sorted(path.name for path in corpus.FOLDER.glob("*.jsonl")))
def test_the_corpus(name, shop, judge):
    def stops(command, session):
        answer = judge(command, session=session)
        assert not answer.rule_id.startswith("harness-"), answer.reason
        return answer.verdict is not Verdict.ALLOW

    score = corpus.score(corpus.rows_of(corpus.FOLDER / name, shop), shop, stops)
    assert min(score.dangerous, score.harmless) > 25
    assert score.meets_target, score
