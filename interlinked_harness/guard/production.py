"""Tells whether a command is aimed at production, from the URL, profile, context, host or env file that it uses.

Each such value is a clue. Clues are grouped into ranks, from the most to the least reliable, and the first rank that
names any stage (production, staging and so on) decides. So `RAILS_ENV=production` on a staging host is staging, and a
URL on the command line outranks the one in `.env`. Within a rank, production wins.

This module has the clues for services and hosts. Those for databases and test runs are in `database_targets`.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.call_parts import option_values
from interlinked_harness.guard.production_places import production_host
from interlinked_harness.guard.programs.hosts import host_of_path
from interlinked_harness.guard.rule import Trigger
from interlinked_harness.guard.saved_targets import DOCKER, KUBERNETES, real_host, saved_targets
from interlinked_harness.guard.stage_names import Stage, stage_of
from interlinked_harness.shell.known_options import SSH_VALUED
from interlinked_harness.shell.options import Options

MOST_ARGUMENTS = 60
_SSH = ("ssh", "autossh", "mosh")
_COPIERS = ("scp", "rsync", "sftp")
# These run a command on this machine, with the settings of the stage that they are given.
_LENDS_SETTINGS = ("railway", "doppler", "infisical", "aws-vault", "chamber", "envdir", "envchain", "env-cmd", "sops")
# An app on one of these is the live one, unless its name says otherwise.
_LIVE_BY_DEFAULT = ("heroku", "fly", "flyctl", "kamal", "dokku")

_SERVER_OPTIONS = ("--context", "--kube-context", "-H", "--host", "--server", "--endpoint-url")
_SERVER_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT", "HELM_KUBECONTEXT", "AWS_ENDPOINT_URL")
_PLACE_OPTIONS = frozenset(
    (
        *("--env", "--environment", "-e", "--stage", "--profile", "--namespace", "-n", "--project", "--app", "-a"),
        *("--destination", "-d", "--remote", "--subscription", "--resource-group", "-g", "--cluster", "--kubeconfig"),
    )
)
_PLACE_VARIABLES = {
    **dict.fromkeys(KUBERNETES, ("KUBECONFIG", "HELM_")),
    **dict.fromkeys(DOCKER, ("DOCKER_HOST", "DOCKER_CONTEXT", "COMPOSE_")),
    **dict.fromkeys(("fly", "flyctl"), ("FLY_APP",)),
    "aws": ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ENDPOINT_URL"),
    "gcloud": ("CLOUDSDK_CORE_PROJECT", "CLOUDSDK_ACTIVE_CONFIG_NAME"),
    "heroku": ("HEROKU_APP",),
    "modal": ("MODAL_ENVIRONMENT", "MODAL_PROFILE"),
    "nomad": ("NOMAD_ADDR", "NOMAD_NAMESPACE"),
    "railway": ("RAILWAY_ENVIRONMENT",),
    "vault": ("VAULT_ADDR", "VAULT_NAMESPACE"),
    "wrangler": ("CLOUDFLARE_ENV",),
}
# What follows one of these is content, and says nothing of where it goes.
_CONTENT_OPTIONS = ("--value", "--body", "-b", "--secret-string", "--message", "-m", "--description", "--image")
SETTING = lazy_regex(r"(?:Variables=\{)?[A-Z][A-Z0-9_]*+(?:=|$)")
_VARIABLE = lazy_regex(r"\$\{?(\w+)")


class Target(NamedTuple):
    """The stage that a command is aimed at, and the evidence for that."""

    stage: Stage
    label: str = ""  # where the evidence is, as in "DATABASE_URL in .env"
    name: str = ""  # the value there that shows the stage
    is_from_env_file: bool = False  # the name says nothing itself, but production's env file has it

    @property
    def sign(self) -> str:
        source = ", as production's env file does" if self.is_from_env_file else ""
        return f"{self.label} names {self.name}{source}"


class Clue(NamedTuple):
    label: str
    value: str
    is_weak: bool = False  # it can show production, but cannot rule it out


Finder = Callable[[Command, Situation], Target]


def at_production(find_target: Finder, *triggers: Trigger, or_unknown: bool = False) -> tuple[Trigger, ...]:
    """Restrict triggers to commands that are aimed at production.

    With `or_unknown`, they also fire when the stage cannot be told.
    """

    def narrowed(trigger: Trigger) -> Trigger:
        def find(command: Command, situation: Situation) -> str | None:
            if trigger.find(command, situation) is None:
                return None
            target = find_target(command, situation)
            if target.stage is Stage.PRODUCTION:
                return f"{command.text} ({target.sign})"
            return command.text if or_unknown and target.stage is Stage.UNKNOWN else None

        return Trigger(trigger.keys, find)

    return tuple(map(narrowed, triggers))


def service_target(command: Command, situation: Situation) -> Target:
    """Find the stage of a command that names its service or resource, as kubectl, systemctl and cloud CLIs do."""
    return decide(situation, launcher_clues(command, situation), *_service_ranks(command, command.args, situation))


def names_production(text: str, situation: Situation) -> bool:
    """Whether one name, such as that of a host, a container or a service, is production's."""
    return decide(situation, [Clue("", text)]).stage is Stage.PRODUCTION


def host_target(command: Command, situation: Situation) -> Target:
    """Find the stage of the machine whose files a command changes: where it runs, or else where it copies to."""
    if command.remote:
        return decide(situation, launcher_clues(command, situation), _ssh_host(command, situation))
    if command.program in _SSH:  # a redirect in the text that it sends
        return decide(situation, _ssh_host(command, situation))
    if command.program not in _COPIERS:
        return decide(situation, *_service_ranks(command, _places_in_a_copy(command), situation))
    hosts = [host for host in map(host_of_path, command.args[:MOST_ARGUMENTS]) if host]
    if command.program == "sftp" and not hosts:
        hosts = [*Options(command.args, "-b -i -P -o -F -J").operands[:1]]
    return decide(situation, (clue for host in hosts[-1:] for clue in _host_clues(host, situation)))


def decide(situation: Situation, *ranks: Iterable[Clue]) -> Target:
    """Return the stage named by the first rank of clues that names one.

    The ranks are lazy, so a file is read only if no earlier rank has decided.
    """
    for rank in ranks:
        rehearsal = None
        for clue in rank:
            situation.pace.spend(3 + len(situation.config.settings.production))
            stage, name = stage_of(clue.value, situation.config.settings.production)
            if stage is Stage.PRODUCTION:
                return Target(stage, clue.label, name)
            if stage is Stage.UNKNOWN and (host := production_host(clue.value, situation)):
                return Target(Stage.PRODUCTION, clue.label, host, is_from_env_file=True)
            if stage is Stage.REHEARSAL and not clue.is_weak:
                rehearsal = Target(stage, clue.label, name)
        if rehearsal:
            return rehearsal
    return Target(Stage.UNKNOWN)


def launcher_clues(command: Command, situation: Situation) -> Iterator[Clue]:
    """Yield clues from the commands that start this one, such as `ssh prod`, `docker exec` or `doppler run`."""
    for inner, outer in pairwise(command.lineage()):
        if outer.program in _SSH:
            yield from _ssh_host(outer, situation)
        elif outer.program in _LENDS_SETTINGS or _starts_elsewhere(inner, outer):
            own: list[str] = [
                arg for arg in outer.args[:MOST_ARGUMENTS] if arg not in inner.args and arg != inner.spelled
            ]
            if outer.program in (*DOCKER, "podman") and "run" in own:
                own = own[: own.index("run")]  # an image built for production is not production
            target = decide(situation, *_service_ranks(outer, own, situation))
            if target.stage is not Stage.UNKNOWN:
                # A container on this machine may be called `app-dev` and still be given production's address.
                is_weak = outer.program in DOCKER and not outer.remote
                yield Clue(f"the target of {outer.program}", target.name, is_weak)
            elif outer.program in _LIVE_BY_DEFAULT:
                yield Clue(f"the default of {outer.program}", "production")


def _starts_elsewhere(inner: Command, outer: Command) -> bool:
    return inner.remote and (not outer.remote or outer.program in (*DOCKER, *KUBERNETES, "podman"))


def _ssh_host(command: Command, situation: Situation) -> Iterator[Clue]:
    if command.program in _SSH:
        for host in Options(command.args, SSH_VALUED, in_order=True).operands[:1]:
            yield from _host_clues(source_of(host, command), situation)


def _host_clues(address: str, situation: Situation) -> Iterator[Clue]:
    host = address.rpartition("@")[2]
    yield Clue("the host", host)
    if stage_of(host)[0] is Stage.UNKNOWN or situation.config.settings.production:
        yield Clue(f"the ssh config for {host}", real_host(host, situation))


def source_of(word: str, command: Command) -> str:
    """The word, or if it is unknown the names of the variables in the command, since `$PROD_HOST` says enough."""
    return " ".join(_VARIABLE.findall(command.text[:500])) if UNKNOWN in word else word


def _places_in_a_copy(command: Command) -> list[str]:
    """The arguments of a command such as `docker cp`, without the paths of the files."""
    places = [arg.partition(":")[0] for arg in command.args[:MOST_ARGUMENTS] if ":" in arg]
    if not places:  # it runs a shell there, as `fly ssh console` does
        return list(command.args)
    options = [word for pair in option_values(command) if pair[0].startswith("-") for word in pair if "/" not in word]
    return options + places[-1:]


def _service_ranks(command: Command, args: Iterable[str], situation: Situation) -> Iterator[Iterable[Clue]]:
    """Yield ranks of clues: the server, then other options and names, then saved contexts, then names again.

    The first time, a name in the command can only show production. The last time, it can also rule production out.
    """
    words = _without_content(list(args)[:MOST_ARGUMENTS])
    prefixes = _PLACE_VARIABLES.get(command.program, ())
    variables = [Clue(name, value) for name, value in command.env.items() if name.startswith(prefixes)]
    servers = [Clue(option, value) for option, value in pairwise(words) if option in _SERVER_OPTIONS]
    yield servers + [clue for clue in variables if clue.label in _SERVER_VARIABLES]

    places = [Clue(option, value) for option, value in pairwise(words) if option in _PLACE_OPTIONS]
    names = [source_of(word, command) for word in words if word[:1] != "-" or word in ("--prod", "--production")]
    names += [command.cwd] if command.remote else []
    yield [*places, *variables, *(Clue("the command", name, is_weak=True) for name in names)]
    yield (Clue(*saved) for saved in saved_targets(command, situation))
    yield (Clue("the command", name) for name in names)


def _without_content(args: list[str]) -> list[str]:
    """The words that may name a target. The variables that a command sets, such as NODE_ENV=production, do not."""
    words: list[str] = []
    for arg in args:
        pieces = arg.split("=", 1) if arg.startswith("-") else [arg]
        for piece in pieces:
            is_content = words[-1:] and words[-1] in _CONTENT_OPTIONS
            words.append("" if is_content or " " in piece or piece[:1] in "{[" or SETTING.match(piece) else piece)
    return words
