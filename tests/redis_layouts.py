"""Real Redis servers on loopback, as a cluster or under a Sentinel, which a test can make fail over.

Nothing fails over until a test says so, however slow the machine is.
"""

import contextlib
import itertools
import subprocess

import redis

from scripts.redis_server import PROGRAM, RedisServer, free_port
from tests.helpers import CONDA_BIN, eventually

_SLOTS = ((0, 5460), (5461, 10922), (10923, 16383))
_IN_MEMORY = ("appendonly no", "save ''", "repl-diskless-sync-delay 0")
_PATIENT_MS, _HASTY_MS = 600_000, 2_000

# The rule that docs/team.md gives.
ACL = (
    "~interlinked:* &interlinked:* +@connection +@transaction +@pubsub +@scripting +time "
    "+get +set +pttl +pexpire +hget +hset +hdel +hmget +hgetall +zadd +zcard +zremrangebyscore +xadd +xrevrange"
)
_USER = f"user dev on >p@ss {ACL}"


class Layout(contextlib.ExitStack):
    """Servers that end together. `primary` has the repository's keys, and `replica` copies it."""

    def __init__(self, folder, program=PROGRAM):
        super().__init__()
        self._folder, self._program, self._numbers = folder, program, itertools.count()

    def start(self, *settings, is_sentinel=False):
        folder = self._folder / f"server{next(self._numbers)}"
        settings = settings if is_sentinel else (*_IN_MEMORY, *settings)
        server = RedisServer(folder, *settings, program=self._program, is_sentinel=is_sentinel)
        return self.enter_context(contextlib.closing(server))

    def offer_tls(self):
        """Make a certificate, and return the settings that use it. Each server must add a `tls-port`."""
        self._certificate, key = certificate_in(self._folder)
        return (
            f"tls-cert-file {self._certificate}",
            f"tls-key-file {key}",
            f"tls-ca-cert-file {self._certificate}",
            "tls-auth-clients no",
        )

    def tls_url(self, port, scheme="rediss", path=""):
        return f"{scheme}://dev:p%40ss@127.0.0.1:{port}{path}?ssl_ca_certs={self._certificate}"

    def wait_for_replica(self):
        eventually(lambda: self.replica.client.info("replication").get("master_link_status") == "up")
        offset = self.primary.client.info("replication")["master_repl_offset"]
        eventually(lambda: self.replica.client.info("replication")["master_repl_offset"] >= offset)

    def cut_off_replica(self):
        """From now on, a failover loses whatever the primary accepts."""
        self.wait_for_replica()
        self.replica.client.config_set("masterauth", "wrong")
        self.primary.client.client_kill_filter(_type="replica")

    def wait_for_promotion(self):
        def is_promoted():
            with contextlib.suppress(redis.ConnectionError):  # a Sentinel closes its clients as it promotes it
                return self.replica.client.info("replication")["role"] == "master"

        eventually(is_promoted)


class Cluster(Layout):
    def form(self, key):
        """Start three shards, with a replica for the one that has this key. Each node takes TLS on a second port."""
        buses, tls_ports = [free_port() for _ in range(4)], [free_port() for _ in range(4)]
        settings = (
            *self.offer_tls(),
            _USER,
            "cluster-enabled yes",
            # When two nodes meet at once, Valkey drops a link and waits a twentieth of this before it makes another.
            "cluster-node-timeout 10000",
            "cluster-ping-interval 100",  # the default is half the timeout, which would spread news too slowly
            "cluster-replica-validity-factor 0",
        )
        self.nodes = []
        for bus, tls_port in zip(buses, tls_ports, strict=True):
            self.nodes.append(self.start(*settings, f"cluster-port {bus}", f"tls-port {tls_port}"))
        self.tls_urls = {node: self.tls_url(port) for node, port in zip(self.nodes, tls_ports, strict=True)}
        *self.shards, self.replica = self.nodes
        slot = _cluster(self.replica, "KEYSLOT", key)
        for epoch, (shard, (first, last)) in enumerate(zip(self.shards, _SLOTS, strict=True), start=1):
            _cluster(shard, "ADDSLOTSRANGE", first, last)
            _cluster(shard, "SET-CONFIG-EPOCH", epoch)
            if first <= slot <= last:
                self.primary = shard
        for (node, _), (other, bus) in itertools.permutations(zip(self.nodes, buses, strict=True), 2):
            _cluster(node, "MEET", "127.0.0.1", other.port, bus)
        eventually(lambda: all(b"cluster_state:ok" in _cluster(each, "INFO") for each in self.nodes))
        self._set_timeout(self.nodes, _PATIENT_MS)
        _cluster(self.replica, "REPLICATE", _cluster(self.primary, "MYID"))
        self.wait_for_replica()
        self.other_shard = next(each for each in self.shards if each is not self.primary)
        self.url = f"redis://{self.primary.address},{self.other_shard.address}"
        return self

    def fail_over(self):
        """Kill the primary, and let the other shards elect its replica."""
        replica_id = _cluster(self.replica, "MYID")
        for shard in self.shards:
            eventually(lambda shard=shard: _is_known_as_replica(shard, replica_id))
        self.primary.close()
        survivors = [each for each in self.nodes if each is not self.primary]
        self._set_timeout(survivors, _HASTY_MS)
        self.wait_for_promotion()
        self._set_timeout(survivors, _PATIENT_MS)

    def _set_timeout(self, nodes, milliseconds):
        for node in nodes:
            node.client.config_set("cluster-node-timeout", milliseconds)


class Watched(Layout):
    def form(self, _key=None):
        """Start a primary, a replica and a Sentinel. The URL's first Sentinel is down."""
        self.primary = self.start()
        self.replica = self.start(f"replicaof 127.0.0.1 {self.primary.port}")
        self._watch(self.primary.port)
        gone = self.start(is_sentinel=True)
        gone.close()
        self.url = f"redis+sentinel://{gone.address},{self.sentinel.address}/team"
        return self

    def form_with_tls(self):
        """Start the same over TLS, with a user who may do only what the harness needs.

        The plain ports are for the test's own commands.
        """
        tls, ports = (*self.offer_tls(), "tls-replication yes"), [free_port() for _ in range(3)]
        self.primary = self.start(*tls, _USER, f"tls-port {ports[0]}")
        self.replica = self.start(*tls, _USER, f"tls-port {ports[1]}", f"replicaof 127.0.0.1 {ports[0]}")
        self._watch(ports[0], *tls, f"tls-port {ports[2]}")
        self.primary_url = self.tls_url(ports[0])
        self.url = self.tls_url(ports[2], "rediss+sentinel", "/team/2")
        return self

    def promote(self):
        """Have the Sentinel promote the replica, while the primary still takes writes."""

        def is_accepted():
            with contextlib.suppress(redis.ResponseError):  # it has not looked at the replica yet
                return self._tell_sentinel("FAILOVER", "team")

        before = self._tell_sentinel("GET-MASTER-ADDR-BY-NAME", "team")
        eventually(is_accepted)
        eventually(lambda: self._tell_sentinel("GET-MASTER-ADDR-BY-NAME", "team") != before)

    def fail_over(self):
        self.promote()
        self.primary.close()

    def crash(self):
        """Kill the primary, and let the Sentinel find that out."""
        self.wait_for_replica()
        self.primary.close()
        self._tell_sentinel("SET", "team", "down-after-milliseconds", _HASTY_MS, "failover-timeout", 5_000)
        self.wait_for_promotion()

    def _watch(self, port, *settings):
        self.wait_for_replica()
        watching = (f"sentinel monitor team 127.0.0.1 {port} 1", f"sentinel down-after-milliseconds team {_PATIENT_MS}")
        self.sentinel = self.start(*watching, *settings, is_sentinel=True)
        eventually(lambda: self._tell_sentinel("REPLICAS", "team"))

    def _tell_sentinel(self, *words):
        return self.sentinel.client.execute_command("SENTINEL", *words)


def certificate_in(folder):
    """Make a self-signed certificate for 127.0.0.1. Returns its file and its key's."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=team -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([CONDA_BIN / "openssl", *request.split(), *names], check=True, capture_output=True)
    return certificate, key


def _cluster(node, *words):
    return node.client.execute_command("CLUSTER", *words)


def _is_known_as_replica(node, replica_id):
    return any(line.startswith(replica_id) and b"slave" in line for line in _cluster(node, "NODES").splitlines())
