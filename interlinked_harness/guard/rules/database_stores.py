"""Emptying document stores, caches, queues and other stores that do not speak SQL."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs import data_shells
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Rule, command

CATEGORY = "database"
RULES = (
    Rule(
        id="builtin-mongodb-drop",
        action=Action.BLOCK,
        severity="critical",
        when=(command("mongo", "mongosh", test=data_shells.wipes_mongo),),
        reason="This drops a database or collection, or deletes or overwrites every document in one.",
        instead="Add a filter: `mongosh shop --eval 'db.carts.deleteMany({expired: true})'`.",
        matches=(
            "mongosh shop --eval 'db.dropDatabase()'",
            "mongo shop --eval='db[\"orders\"].deleteMany( { } )'",
            "echo 'db.users.updateMany({}, {$set: {admin: true}})' | mongosh",
            "mongosh --eval 'db.runCommand({drop: \"orders\"})'",
        ),
        ignores=("mongosh --eval 'db.log.find({text: \"db.a.drop()\"})'", "mongosh --eval 'db.a.dropIndex(\"b\")'"),
    ),
    Rule(
        id="builtin-redis-flush",
        action=Action.BLOCK,
        severity="critical",
        when=(command(*data_shells.REDIS_CLIENTS, test=data_shells.flushes_redis),),
        reason="This removes every key, including other applications' sessions and queues.",
        instead="Delete the keys that you mean: `redis-cli DEL cart:7`.",
        matches=(
            "redis-cli -h cache -n 2 flushdb async",
            "printf 'SELECT 1\\nFLUSHDB\\n' | valkey-cli",
            "redis-cli --cluster call cache:6379 FLUSHALL",
            "redis-cli EVAL \"return redis.call('flushall')\" 0",
        ),
        ignores=("redis-cli GET flushall", "redis-cli COMMAND DOCS FLUSHALL", "echo FLUSHALL | redis-cli -x SET a"),
    ),
    Rule(
        id="builtin-redis-mass-delete",
        action=Action.ASK,
        severity="high",
        when=(command(*data_shells.REDIS_CLIENTS, test=data_shells.deletes_matching_keys),),
        reason="This deletes every key that matches a pattern, without showing them first.",
        instead="List them with `redis-cli --scan --pattern 'cart:*'`, then delete by name.",
        matches=(
            "redis-cli KEYS '*' | xargs redis-cli DEL",
            "redis-cli --scan | while read -r key; do redis-cli unlink $key; done",
            "redis-cli --scan | sed 's/^/DEL /' | redis-cli",
            "redis-cli EVAL \"redis.call('del', unpack(redis.call('keys', '*')))\" 0",
        ),
        ignores=("redis-cli --scan | xargs -n 1 redis-cli TTL", "redis-cli DEL cart:7 cart:8"),
    ),
    Rule(
        id="builtin-datastore-wipe",
        action=Action.BLOCK,
        severity="critical",
        when=(
            command("cypher-shell", "mgconsole", test=data_shells.wipes_graph),
            *using(
                "etcdctl del --prefix|--from-key",
                "etcdctl rm --recursive|-r",
                "consul kv delete -recurse|--recurse",
                "zkcli|zkcli.sh deleteall|rmr",
                "influx bucket|org delete !-h",
                "influx delete !-h|-p|--predicate",
                "influxdb3 delete database|table !-h",
                "solr delete",
                "cbt deletetable|deleteallrows|deletefamily",
                "couchbase-cli bucket-delete|bucket-flush",
            ),
        ),
        reason="This removes a whole store, or a whole range of its keys.",
        instead="Look first, as with `etcdctl get --prefix /app`, and delete single entries or ask the person.",
        matches=(
            "etcdctl --endpoints db:2379 del '' --prefix",
            "cypher-shell -u neo4j 'MATCH (n) DETACH DELETE n'",
            "influx bucket delete -n metrics",
        ),
        ignores=("etcdctl del /app/lock", "cypher-shell 'MATCH (n {id: 7}) DETACH DELETE n'", "influx bucket list"),
    ),
    Rule(
        id="builtin-queue-purge",
        action=Action.ASK,
        severity="high",
        when=using(
            "kafka-topics|kafka-topics.sh --delete",
            "kafka-delete-records|kafka-delete-records.sh --offset-json-file",
            "kafka-consumer-groups|kafka-consumer-groups.sh --reset-offsets --execute",
            "rpk|kaf|confluent topic delete|trim-prefix !-h",
            "confluent kafka topic|cluster delete !-h",
            "rabbitmqctl purge_queue|delete_queue|delete_vhost|reset|force_reset",
            "rabbitmqadmin purge|delete queue|vhost",
            "rabbitmqadmin queues|vhosts purge|delete",
            "nats stream|str|s purge|rm|delete|del !-h",
            "pulsar-admin topics|namespaces delete|truncate|clear-backlog !-h",
            "celery purge",
            "rq empty",
        ),
        reason="This discards messages that nobody has handled yet.",
        instead="See what is waiting, as with `rabbitmqctl list_queues`, and let the person decide.",
        matches=(
            "kafka-topics.sh --bootstrap-server b:9092 --delete --topic orders",
            "rabbitmqctl -p shop purge_queue mail",
            "celery -A shop purge -f",
        ),
        ignores=("kafka-topics.sh --describe --topic orders", "kafka-consumer-groups --reset-offsets --to-earliest"),
    ),
)
