"""The Redis backend against clusters, Sentinels, TLS and Valkey, and in a crowded repository."""

import re
import time

import pytest
from redis.crc import key_slot

from interlinked_harness.core.config.layers import BadConfig
from interlinked_harness.core.config.redis_url import parse_redis_url
from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.config.server import team_server
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.team import following, outbox, pushing, redis_backend
from interlinked_harness.team.backend import Unreachable
from interlinked_harness.team.identity import Identity
from interlinked_harness.team.values import GuardEvent
from scripts.redis_server import PROGRAM, VALKEY
from tests.helpers import ROOT, eventually, require
from tests.redis_layouts import ACL, Cluster, Layout, Watched

EVENT = GuardEvent(0, "claude one", True, "a-rule", "Bash", "a command", "A reason.")
PREFIX = "interlinked:{history}"


def client(url, name, history="history", **options):
    return redis_backend.RedisBackend(TeamServer(url), Identity(name, name, name, history, "shop"), **options)


def next_news(changes):
    """Skip the empty items that a quiet moment gives. Returns each changed file with its holder, or None."""
    (change,) = eventually(lambda: [each for each in [next(changes)] if each != []])
    return change and {each.pattern: each.holder for each in change}


def use_everything(url):
    """Go through all that a backend does, with a full clone and a shallow one."""
    full, shallow = client(url, "full"), client(url, "shallow", history="")
    changes = shallow.changes()
    assert next_news(changes) is None
    assert not full.reserve(["a", "b"], "agent")
    assert next_news(changes) == dict.fromkeys("ab", "full (agent)")
    assert [each.pattern for each in shallow.reserve(["a", "c"], "agent")] == ["a"]
    full.release(["a"])
    assert next_news(changes) == {"a": ""}
    full.publish_rules(b"{}")
    assert next_news(changes) is None
    listing = shallow.listing()
    assert ([each.pattern for each in listing.others], listing.rules) == (["b"], b"{}")
    full.send("series", {1: EVENT})
    assert (shallow.recent_events(9), shallow.stored_through("series")) == ([EVENT], 1)


@pytest.fixture
def layout(request, tmp_path):
    kind, program = request.param
    require(program.exists(), f"{program.name}, from `make tools`")
    with kind(tmp_path, program) as servers:
        yield servers


@pytest.mark.parametrize("layout", [(Cluster, PROGRAM), (Cluster, VALKEY)], indirect=True, ids=["redis", "valkey"])
def test_any_node_leads_to_the_repository_in_a_cluster_of_three_shards(layout):
    layout.form(PREFIX)
    use_everything(layout.tls_urls[layout.other_shard])
    assert not layout.primary.client.keys("interlinked:remote:*"), "the alias must be on another shard for this test"
    for node in layout.nodes:
        assert client(node.url, "full").listing().own == {"b"}
    with pytest.raises(Unreachable, match=r"cluster mode|out of range"):
        client(f"{layout.url}/3", "full")

    before, slot = client(layout.url, "full"), key_slot(PREFIX.encode())
    changes = before.changes()
    assert next_news(changes) is None
    source, target = layout.primary.client, layout.other_shard.client
    target_id = target.execute_command("CLUSTER", "MYID")
    target.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source.execute_command("CLUSTER", "MYID"))
    source.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
    source.migrate("127.0.0.1", layout.other_shard.port, source.keys(f"{PREFIX}*"), 0, 60_000)
    with pytest.raises(Unreachable, match="moving this repository"):
        client(layout.url, "full")
    for node in (target, source):
        node.execute_command("CLUSTER", "SETSLOT", slot, "NODE", target_id)
    for attempt in (lambda: before.reserve(["d"], "agent"), lambda: next_news(changes)):
        with pytest.raises(Unreachable, match="another node"):
            attempt()
    assert client(layout.url, "full").listing().own == {"b"}


@pytest.mark.parametrize("layout", [(Watched, PROGRAM), (Watched, VALKEY)], indirect=True, ids=["redis", "valkey"])
def test_tls_with_a_user_who_may_do_no_more_than_the_docs_say(layout):
    layout.form_with_tls()
    for url in (layout.primary_url, layout.url):
        use_everything(url)
        refused = {
            url.replace("p%40ss", "wrong"): "invalid username-password",
            url.partition("?")[0]: "certificate verify failed",
            url.replace("127.0.0.1", "localhost"): "Hostname mismatch",
        }
        for bad_url, cause in refused.items():
            with pytest.raises(Unreachable, match=cause) as failure:
                client(bad_url, "full")
            assert "p@ss" not in str(failure.value)
    assert layout.primary.client.info("keyspace").keys() == {"db0", "db2"}
    assert not [each for each in layout.primary.client.acl_log() if each["reason"] != "auth"]


@pytest.mark.parametrize("layout", [(Watched, PROGRAM)], indirect=True, ids=["redis"])
def test_a_clone_leaves_a_primary_that_the_sentinels_have_replaced_but_not_one_that_has_lost_them(layout):
    layout.form()
    with pytest.raises(Unreachable, match="watches no primary of that name"):
        client(layout.url.replace("/team", "/other"), "first")
    before = client(layout.url, "first")
    layout.promote()
    with pytest.raises(Unreachable, match="another primary"):
        before.listing()
    after = client(layout.url, "first")
    layout.sentinel.close()
    assert not after.reserve(["a"], "agent")
    assert after.listing().own == {"a"}
    assert layout.replica.client.hexists(f"{PREFIX}:leases", "a")


@pytest.mark.parametrize("layout", [(Layout, PROGRAM)], indirect=True, ids=["redis"])
def test_a_sentinel_that_wants_a_password_gets_that_of_the_url(layout):
    primary = layout.start(f"user dev on >secret {ACL}")
    watching = f"sentinel monitor team 127.0.0.1 {primary.port} 1"
    sentinel = layout.start(
        watching, "user dev on >secret +@connection +sentinel|get-master-addr-by-name", is_sentinel=True
    )
    sentinel.client.execute_command("ACL", "SETUSER", "default", "off")
    assert not client(f"redis+sentinel://dev:secret@{sentinel.address}/team", "first").reserve(["a"], "agent")
    with pytest.raises(Unreachable, match=r"(?i)no Sentinel .* authentica"):
        client(f"redis+sentinel://{sentinel.address}/team", "first")


def test_in_a_crowd_a_clone_hears_only_of_the_files_that_it_follows(redis):
    redis.client.execute_command("ACL", "SETUSER", "dev", "on", ">secret", *ACL.split())
    url, followed = f"redis://dev:secret@{redis.address}", {"mine"}
    other, me = client(url, "other"), client(url, "me", followed=lambda: set(followed))
    changes = me.changes()
    assert next_news(changes) is None
    for number in range(redis_backend.CROWD + 1):
        assert not me.listing().is_partial
        client(url, f"clone{number}").reserve([f"file{number}"], "agent")
        assert next_news(changes) == {f"file{number}": f"clone{number} (agent)"}
    assert me.listing() == ([], set(), None, True)
    assert next_news(changes) is None
    assert next_news(changes) == {"mine": ""}

    other.reserve(["unheard", "mine"], "agent")
    assert next_news(changes) == {"mine": "other (agent)"}
    followed.update(("file3", "free"))
    assert next_news(changes) == {"file3": "clone3 (agent)", "free": ""}
    followed.remove("mine")
    eventually(lambda: next(changes) == [] and not redis.client.pubsub_channels("*:file:mine"))
    other.release(["mine"])
    other.publish_rules(b"{}")
    assert next_news(changes) is None
    assert [each.pattern for each in me.listing().others] == ["file3"]
    assert [each.holder for each in me.reserve(["unheard"], "agent")] == ["other (agent)"]

    redis.client.zadd(f"{PREFIX}:busy", {"clone0": 1, "clone1": 1})  # their last leases ended long ago
    other.reserve(["unheard"], "agent")
    assert len(me.listing().others) == redis_backend.CROWD + 2
    assert next_news(changes) is None
    other.release(["unheard"])
    assert next_news(changes) == {"unheard": ""}


def test_only_the_latest_files_are_followed(shop):
    store = Store(Project(shop.project))
    for number in range(following.MOST_FOLLOWED + 2):
        store.write(following.note, ["often", f"file{number}"], number)
    kept = store.read(following.names, 0)
    assert (len(kept), "often" in kept, "file2" in kept) == (following.MOST_FOLLOWED, True, False)
    assert not store.read(following.names, following.FOLLOWED_S + 1_000)


def test_a_server_that_has_lost_everything_gets_the_recent_events_again(shop, redis, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_SENT_KEPT", 3)
    store, backend = Store(Project(shop.project)), client(redis.url, "first")

    def stored_after(*summaries):
        for summary in summaries:
            store.write(outbox.add, GuardEvent(0, "claude one", True, "a-rule", "Bash", summary, "A reason."))
        pushing.queue_lost_events(backend, store)
        while store.read(outbox.size):
            pushing.push_events(backend, store, "me")
        return "".join(each.summary for each in reversed(backend.recent_events(9)))

    assert stored_after(*"abcde") == "abcde"
    redis.client.flushall()
    assert stored_after("f") == "cdef"
    redis.client.delete(*redis.client.keys("*:sent:*"))  # as happens after 90 silent days
    later = time.time() + 90 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert stored_after("g") == "cdefg"


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("redis://a/2", ([("a", 6379)], "", "redis://a/2")),
        ("rediss://u:p,w@a:1,[::1]:2,c", ([("a", 1), ("::1", 2), ("c", 6379)], "", "rediss://u:p,w@a:1")),
        ("redis+sentinel://a,b:2/my%20team", ([("a", 26379), ("b", 2)], "my team", "redis://a/")),
        ("rediss+sentinel://:p@a:1/team/3?ssl_ca_certs=c", ([("a", 1)], "team", "rediss://:p@a:1/3?ssl_ca_certs=c")),
    ],
)
def test_a_url_may_name_several_servers(shop, url, parts):
    server = team_server(Project(shop.project), {"INTERLINKED_SERVER_URL": url})
    assert (server.is_redis, parse_redis_url(server.url), "@" in server.shown) == (True, parts, False)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://a:1,", "host:port"),
        ("redis://a:1, b:2", "host:port"),
        ("redis://a:1,b:port", "host:port"),
        ("redis://a:0", "host:port"),
        ("redis://", "host:port"),
        ("redis+sentinel://a:1", "/mymaster"),
        ("redis+sentinel://a:1/team/one", "/mymaster"),
        ("https://a:1,b:2", "starts with"),
    ],
)
def test_a_bad_url_is_told_what_it_lacks(shop, url, cause):
    with pytest.raises(BadConfig, match=cause):
        team_server(Project(shop.project), {"INTERLINKED_SERVER_URL": url})


def test_the_docs_give_the_acl_rule_that_is_tested_and_urls_that_load(shop):
    page = (ROOT / "docs/team.md").read_text()
    assert f" {ACL}\n" in page
    urls = re.findall(r"`(rediss?(?:\+sentinel)?://[^`]+)`", page)
    assert len(urls) >= 4
    for url in urls:
        assert team_server(Project(shop.project), {"INTERLINKED_SERVER_URL": url}).url == url
