"""All that a release offered is still offered. The records in interfaces/ are never edited: only more may be added."""

from scripts import redis_server
from tests.helpers import require
from tests.released.installs import RELEASE
from tests.released.interface import RECORDS, interface_of


def test_today_offers_all_that_each_release_did(today, tmp_path):
    require(redis_server.PROGRAM.exists(), "redis-server, which `make test` installs")
    records = {file.stem: set(file.read_text().splitlines()) for file in RECORDS.glob("*.txt")}
    assert records[RELEASE]
    offered = interface_of(today, tmp_path)
    gone = [f"{release}: {line}" for release, promised in records.items() for line in sorted(promised - offered)]
    assert not gone, "\n".join(["These were released and are gone:", *gone])
