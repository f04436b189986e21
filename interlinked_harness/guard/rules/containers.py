"""Removing containers, their volumes, and the virtual machines that hold them."""

from collections.abc import Callable

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.tools import Tool, having, is_on, lacking
from interlinked_harness.guard.rule import Call, Rule
from interlinked_harness.shell.options import Options

_COMPOSE_VALUED = "--file -p --project-name --profile --env-file --project-directory -t --timeout --rmi"
_ENGINE_VALUED = "-H --host -c --context --config --log-level --namespace --connection --url --filter"

# Compose's `-f` takes a file before the subcommand and means force after it, so it is left unlisted.
_ENGINE = Tool("docker podman nerdctl finch podman-remote docker.exe", f"{_ENGINE_VALUED} {_COMPOSE_VALUED}")
_COMPOSE = Tool("docker-compose podman-compose", f"{_ENGINE_VALUED} {_COMPOSE_VALUED}")

_drops_volumes = having("-v", "--volumes", "--volume")


def _takes_all(*spared_by: str) -> Callable[[Call], bool]:
    """Make a test of whether a command targets everything, by `--all` or by a listing with none of these filters."""

    def test(call: Call) -> bool:
        listings = [
            Options(source.args, "-f --filter")
            for operand in call.options.operands
            for source in operand.sources
            if source.program == call.command.program and "compose" not in source.args
        ]
        return is_on(call.options, "-a", "--all") or any(
            listing.operands[-1:] in (["ps"], ["ls"], ["list"], ["images"])
            and not any(each.startswith(spared_by) for each in listing.values("-f", "--filter"))
            for listing in listings
        )

    return test


_every_container = _takes_all("name=", "label=", "ancestor=", "publish=", "id=")

CATEGORY = "containers"
RULES = (
    Rule(
        id="builtin-docker-volume-prune",
        action=Action.BLOCK,
        severity="high",
        when=(
            _ENGINE.running("volume prune", "system reset"),
            _ENGINE.running("system prune", test=having("--volumes")),
        ),
        reason="This deletes every volume that no container is using, including the databases of stopped projects.",
        instead="See what takes the space with `docker system df -v`. `docker builder prune` frees only build cache.",
        matches=("docker volume prune -f", "docker --context live system prune --volumes", "podman system reset"),
        ignores=("docker volume ls -f dangling=true", "docker volume prune --help"),
    ),
    Rule(
        id="builtin-docker-volume-rm",
        action=Action.BLOCK,
        severity="high",
        when=(_ENGINE.running("volume rm|remove"),),
        reason="A volume is where a container keeps its data, and a deleted one cannot be restored.",
        instead="See what uses it with `docker ps -a --filter volume=pgdata`, or start over with a new volume name.",
        matches=("docker volume rm pgdata", "docker volume ls -q | xargs nerdctl volume remove"),
        ignores=("docker volume inspect pgdata", "docker run --rm alpine echo volume rm"),
    ),
    Rule(
        id="builtin-compose-down-v",
        action=Action.BLOCK,
        severity="high",
        when=(
            _ENGINE.running("compose down|rm", test=_drops_volumes),
            _COMPOSE.running("down|rm", test=_drops_volumes),
        ),
        reason="This deletes the project's volumes, and the databases in them.",
        instead="`docker compose down` removes the containers and keeps the data.",
        matches=(
            "docker compose down -v",
            "docker-compose -f a.yml -p shop down -t 5 --volumes",
            "podman compose rm -fsv",
        ),
        ignores=(
            "docker compose down --remove-orphans",
            "docker compose run -v ./a:/a migrate down",
            "docker-compose -v",
        ),
    ),
    Rule(
        id="builtin-docker-rm-force",
        action=Action.BLOCK,
        severity="high",
        when=(_ENGINE.running("rm", "container|pod rm|remove", test=having("-f", "--force")),),
        reason="This kills a running container and discards whatever it had written outside its volumes.",
        instead="Let it shut down first: `docker stop web && docker rm web`.",
        matches=("docker rm -f web", "docker container rm -fv db", "podman rm --force --all"),
        ignores=(
            "docker rm web",
            "docker run --rm alpine rm -f /tmp/a",
            "docker compose rm -f",
            "docker rmi -f web:old",
        ),
    ),
    Rule(
        id="builtin-docker-prune",
        action=Action.BLOCK,
        severity="high",
        when=(
            _ENGINE.running("container|pod prune"),
            _ENGINE.running("image|system prune", test=having("-a", "--all")),
            _ENGINE.running(
                "rm", "container rm|remove", test=lambda call: _every_container(call) and lacking("-f", "--force")(call)
            ),
            _ENGINE.running("rmi", "image rm|remove", test=_takes_all("dangling=true", "reference=", "label=")),
        ),
        reason="This removes every project's stopped containers or unused images, some of which exist nowhere else.",
        instead="Remove your own by name. `docker image prune` and `docker builder prune` remove only dangling images "
        "and build cache.",
        matches=(
            "docker container prune -f",
            "docker system prune -af",
            "docker image prune --all",
            "docker rm $(docker ps -aq)",
            "docker images -q | xargs docker rmi -f",
        ),
        ignores=(
            "docker network prune -f",
            "docker rmi $(docker images -qf dangling=true)",
            "docker rmi $(docker images -q shop)",
            "docker rm $(docker ps -aq --filter name=shop)",
        ),
    ),
    Rule(
        id="builtin-docker-system-prune",
        action=Action.ASK,
        severity="medium",
        when=(_ENGINE.running("system prune"),),
        reason="This removes every project's stopped containers, along with unused networks and build cache.",
        instead="`docker builder prune` frees only build cache.",
        matches=("docker system prune -f", "podman system prune --volumes=false"),
        ignores=("docker system df",),
    ),
    Rule(
        id="builtin-docker-stop-all",
        action=Action.ASK,
        severity="medium",
        when=(_ENGINE.running("stop|kill", "container stop|kill", test=_every_container),),
        reason="This stops every container on the machine, including those of other projects.",
        instead="Stop only this project's containers with `docker compose stop`.",
        matches=("docker kill $(docker ps -q)", "podman stop -a"),
        ignores=("docker stop web db", "docker stop $(docker compose ps -q)", "docker stop $(docker ps -qf name=shop)"),
    ),
    Rule(
        id="builtin-docker-swarm-remove",
        action=Action.ASK,
        severity="high",
        when=(
            _ENGINE.running("stack rm|remove|down", "service|secret|node rm|remove"),
            _ENGINE.running("swarm leave", test=having("-f", "--force")),
        ),
        reason="This takes deployed services, or what they depend on, out of the swarm.",
        instead="See what is running with `docker service ls`.",
        matches=("docker stack rm shop", "docker swarm leave --force"),
        ignores=("docker stack ps shop", "docker context rm old"),
    ),
    Rule(
        id="builtin-virtual-machine-delete",
        action=Action.ASK,
        severity="high",
        when=(
            Tool("vagrant").running("destroy"),
            Tool("virsh", "-c --connect").running("vol-delete|vol-wipe|pool-delete|snapshot-revert|undefine|destroy"),
            Tool("vboxmanage VBoxManage").running("unregistervm|closemedium", test=having("--delete", "--delete-all")),
            Tool("colima limactl multipass orb orbctl").running("delete|purge|reset|factory-reset"),
            Tool("lxc incus").running("delete|rm", "storage delete", "storage volume delete"),
            Tool("qm pct").running("destroy"),
            Tool("docker-machine").running("rm"),
            Tool("wsl wsl.exe").running(test=having("--unregister")),
            _ENGINE.running("machine rm|reset"),
            Tool("minikube").running("delete", test=having("--all", "--purge")),
            Tool("kind").running("delete clusters", test=having("--all", "-A")),
            Tool("k3d").running("cluster delete", test=having("--all", "-a")),
        ),
        reason="This discards a virtual machine or its disk, with every container, volume and file inside.",
        instead="Shut it down and keep the disk, as with `vagrant halt` or `colima stop`.",
        matches=(
            "vagrant destroy -f",
            "virsh undefine db --remove-all-storage",
            "colima delete",
            "minikube delete --all",
        ),
        ignores=("virsh shutdown db", "kind delete cluster --name e2e", "minikube stop"),
    ),
)
