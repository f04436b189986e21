"""Stopping production's services, or scaling them to nothing."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.call_parts import option_values
from interlinked_harness.guard.production import at_production, service_target
from interlinked_harness.guard.programs.administration import SYSTEMCTL_OPTIONS
from interlinked_harness.guard.programs.clouds import AWS, AZ, GCLOUD
from interlinked_harness.guard.programs.kubernetes import kubectl
from interlinked_harness.guard.programs.tools import Test, Tool, using
from interlinked_harness.guard.rule import Call, Rule, Trigger

_ENGINE_VALUED = "-H --host -c --context -p --project-name --profile --env-file --file"
_ENGINE = Tool("docker podman nerdctl", _ENGINE_VALUED)
_HEROKU = Tool("heroku dokku", "-a --app -r --remote", uses_colons=True)
_FLY = Tool("fly flyctl", "-a --app -c --config")
_KAMAL = Tool("kamal", "-d --destination -c --config-file -r --roles -h --hosts")
_STARTS = frozenset(("up", "start", "restart", "run", "boot", "deploy", "reload"))
_NO_REPLICAS = lazy_regex(r"[\"']?replicas[\"']?: *0(?!\d)")
_TAKES_DOWN = lazy_regex(r"(?<![a-z])(?:destroy|teardown|decommission|wipe|stop)[\w-]{0,40}\.ya?ml$")
_AWS_STOPS = (
    "ec2 stop-instances",
    "rds|docdb|neptune stop-db-instance|stop-db-cluster",
    "redshift pause-cluster",
    "apprunner pause-service",
    "lightsail stop-instance|stop-relational-database",
)


def _zero(*options: str) -> Test:
    def test(call: Call) -> bool:
        return any(name in options and value == "0" for name, value in option_values(call.command))

    return test


def _scales_to_zero(call: Call) -> bool:
    return any(arg.endswith("=0") or arg == "0" for arg in call.command.args)


def _ends_a_remote_process(call: Call) -> bool:
    """Tell whether a remote `kill` ends a process. Signals that reload or only probe it do not count."""
    signals = {arg.lstrip("-").removeprefix("SIG") for arg in call.command.args}
    return call.command.remote and signals.isdisjoint(("0", "1", "l", "HUP", "USR1", "USR2"))


def _for_good(*triggers: Trigger) -> list[Trigger]:
    """Restrict triggers to stops that the same call does not follow with a start, as many deploys do."""

    def narrowed(trigger: Trigger) -> Trigger:
        def find(command: Command, situation: Situation) -> str | None:
            matched = trigger.find(command, situation)
            return None if matched is None or _is_started_again(command, situation) else matched

        return Trigger(trigger.keys, find)

    return list(map(narrowed, triggers))


def _is_started_again(stop: Command, situation: Situation) -> bool:
    commands = situation.effects.commands
    situation.pace.spend(len(commands))
    named = {arg for arg in stop.args if not arg.startswith("-")} - {"stop", "down", "rm", "delete", "kill"}
    for later in commands[commands.index(stop) + 1 :]:
        is_beside_it = later.program == stop.program and later.parent is stop.parent
        if is_beside_it and not _STARTS.isdisjoint(later.args) and named.issubset(later.args):
            return True
    return False


_STOPS = _for_good(
    _ENGINE.running("stop|kill|pause", "container|compose stop|kill|pause|down", "service|stack rm|remove|down"),
    _ENGINE.running("service scale", "compose scale|up", test=_scales_to_zero),
    _ENGINE.running("service update", test=_zero("--replicas")),
    Tool("docker-compose podman-compose", _ENGINE_VALUED).running("stop|kill|pause|down"),
    Tool("systemctl", SYSTEMCTL_OPTIONS).running("stop|kill|disable|mask"),
    *using("service|rc-service * stop", "supervisorctl stop|shutdown", "pm2 stop|delete|del", "forever stop|stopall"),
    *using("apachectl|apache2ctl|caddy|pg_ctl stop", "pg_ctlcluster * * stop", "mysqladmin shutdown"),
    *using("redis-cli shutdown|SHUTDOWN", "artisan down", "nomad stop", "nomad job stop"),
    *using("nginx -s", test=lambda call: not {"stop", "quit"}.isdisjoint(call.command.args)),
    *using("kill|pkill", test=_ends_a_remote_process),
    *using("ansible-playbook !--check|-C", test=lambda call: any(map(_TAKES_DOWN.search, call.options.operands))),
    *using("nomad job scale", test=_scales_to_zero),
    *using("ansible", test=lambda call: any("state=stopped" in arg for arg in call.command.args)),
)
_CLOUD_STOPS = (
    *kubectl("patch", test=lambda call: any(map(_NO_REPLICAS.search, call.command.args))),
    AWS.running(*_AWS_STOPS),
    AWS.running("ecs update-service", test=_zero("--desired-count")),
    AWS.running(
        "autoscaling set-desired-capacity|update-auto-scaling-group", test=_zero("--desired-capacity", "--max-size")
    ),
    AWS.running("lambda put-function-concurrency", test=_zero("--reserved-concurrent-executions")),
    GCLOUD.running("compute instances stop|suspend", "beta compute instances stop|suspend", "app versions stop"),
    GCLOUD.running("sql instances patch", test=lambda call: "never" in " ".join(call.command.args).lower()),
    GCLOUD.running(
        "container clusters resize",
        "compute instance-groups managed resize",
        "run services update",
        test=_zero("--num-nodes", "--size", "--scaling"),
    ),
    AZ.running(
        "vm|vmss|webapp|functionapp|aks|container stop|deallocate", "postgres|mysql flexible-server|server stop"
    ),
    AZ.running("vmss scale", "aks nodepool scale", test=_zero("--new-capacity", "--node-count")),
    *using("doctl compute droplet-action power-off|shutdown", "hcloud server poweroff|shutdown"),
    *using("databricks clusters delete", "databricks apps|warehouses|pipelines stop"),
    *using("railway scale", "eb scale", test=_scales_to_zero),
)
# An app on these platforms is the live one, unless the command names another stage.
_PLATFORM_STOPS = _for_good(
    _HEROKU.running("ps|dyno scale", "scale", test=_scales_to_zero),
    _HEROKU.running("maintenance on"),
    Tool("dokku", uses_colons=True).running("ps stop"),
    _FLY.running("apps suspend", "suspend"),
    _KAMAL.running("app stop|remove|maintenance", "accessory stop", "proxy|traefik stop|remove"),
    Tool("modal", "-e --env").running("app stop"),
)

CATEGORY = "production"
RULES = (
    Rule(
        id="builtin-production-outage",
        action=Action.ASK,
        severity="critical",
        when=(
            *at_production(service_target, *_STOPS, *_CLOUD_STOPS),
            *at_production(
                service_target,
                _HEROKU.running("ps|dyno stop|kill"),
                *_for_good(_FLY.running("machine|machines|m stop|kill|suspend")),
                _FLY.running("scale count", test=_scales_to_zero),
            ),
            *at_production(service_target, *_PLATFORM_STOPS, or_unknown=True),
        ),
        reason="This takes a production service offline, and nothing in the call starts it again.",
        instead="Check its state first, as with `docker compose ps`. To apply a change, restart it: "
        "`systemctl restart shop`.",
        matches=(
            "ssh deploy@prod-1 'sudo systemctl stop nginx'",
            "docker --context production compose down",
            "DOCKER_HOST=ssh://prod docker stop api",
            "aws rds stop-db-instance --db-instance-identifier shop-prod",
            "AWS_PROFILE=prod aws ecs update-service --service api --desired-count 0",
            """kubectl -n prod patch deploy api -p '{"spec": {"replicas": 0}}'""",
            "heroku ps:scale web=0 -a shop",
            "kamal app stop",
            "ssh prod kill 1234",
        ),
        ignores=(
            "docker compose down",
            "NODE_ENV=production pm2 stop api",
            "ssh staging 'docker compose -f compose.prod.yml down'",
            "ssh prod 'docker compose down && docker compose up -d'",
            "ssh prod 'systemctl status shop; docker compose logs --tail 50'",
            "docker stop product-api",
            "ssh prod kill -HUP 1234",
            "heroku ps:scale web=2 -a shop-prod",
            "kamal app stop -d staging",
        ),
    ),
)
