"""Tells whether a command is aimed at production, from the URL, profile, context, host or env file that it uses.

Each such value is a clue. Clues are grouped into ranks, from the most to the least reliable, and the first rank that
names any stage (production, staging and so on) decides. So `RAILS_ENV=production` on a staging host is staging, and a
URL on the command line outranks the one in `.env`. Within a rank, production wins.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import env_files
from interlinked_harness.guard.call_parts import call_text, option_values
from interlinked_harness.guard.env_files import DATABASE_VARIABLE, SET_ASIDE, Setting
from interlinked_harness.guard.production_places import production_database, production_host
from interlinked_harness.guard.programs.hosts import host_of_path
from interlinked_harness.guard.rule import Trigger
from interlinked_harness.guard.saved_targets import DOCKER, KUBERNETES, real_host, saved_targets
from interlinked_harness.guard.stage_names import Stage, stage_of
from interlinked_harness.shell.known_options import SSH_VALUED
from interlinked_harness.shell.options import Options

_MOST_ARGUMENTS = 60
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
_SETTING = lazy_regex(r"(?:Variables=\{)?[A-Z][A-Z0-9_]*+(?:=|$)")

_ADDRESS_OPTIONS = frozenset(
    (
        *("-h", "--host", "-d", "--dbname", "-D", "--db", "--database", "-database", "--url", "-url", "--uri"),
        *("--db-url", "--database-url", "--connection", "--dsn"),
    )
)
_TEST_STAGE_OPTIONS = frozenset(
    ("--env", "--environment", "--stage", "--settings", "--ds", "--base-url", "baseUrl", "-Dspring.profiles.active")
)
_STAGE_OPTIONS = _TEST_STAGE_OPTIONS | {"-e", "--config", "-c", "--target", "-t", "-configFiles"}
_STAGE_VARIABLE = lazy_regex(r"(?:^|_)(?:ENV|ENVIRONMENT|STAGE|SETTINGS_MODULE|PROFILES_ACTIVE)$")
_SERVICE_VARIABLE = lazy_regex(r"(?:^|_)(?:URL|URI|HOST|ENDPOINT|BUCKET)$|^(?:AWS_PROFILE|KUBECONFIG|\w+_PROJECT)$")
# To a test run these choose how the code is built, and not what it talks to.
_BUILD_MODES = ("NODE_ENV", "BABEL_ENV", "BUILD_ENV")
_SOURCE_OF_VALUE = lazy_regex(r"(?<![\w-])([\w-]{1,64})[= ]\"?\$(?:\{?(\w+)|\(([^)]{0,200}))")
_SQL = lazy_regex(r"(?i)\b(?:select|insert|update|delete)\s")
_HOST_LABELS = ("-h", "--host", "PGHOST", "MYSQL_HOST")
_BARE_NAME = lazy_regex(r"\w[\w-]*+")
_VARIABLE = lazy_regex(r"\$\{?(\w+)")
_SCRIPT_DATABASE = lazy_regex(r'"test": *"[^"]{0,200}?(?:DATABASE_URL=|dotenv|env-file|env-cmd)')
_PHPUNIT_DATABASE = lazy_regex(r'(?m)^[ \t]*<(?:env|server) name="(?:DB_DATABASE|DB_CONNECTION|DATABASE_URL)"')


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


class _Clue(NamedTuple):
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
    return _decide(situation, _launchers(command, situation), *_service_ranks(command, command.args, situation))


def database_target(command: Command, situation: Situation) -> Target:
    """Find the stage of the database that a framework or a migration tool would use."""
    addresses = list(_addresses(command, situation, _ADDRESS_OPTIONS))
    target = _decide(
        situation,
        addresses,
        _launchers(command, situation),
        _stages(command, situation, _STAGE_OPTIONS),
        _databases_in_files(command, situation),
    )
    return _or_by_database(target, addresses, situation)


def client_target(command: Command, situation: Situation) -> Target:
    """Find the stage of the database that a client such as psql connects to.

    Such a client reads no env file, and may be given the database's name as a plain operand.
    """
    operands = [arg for earlier, arg in pairwise(("", *command.args[:_MOST_ARGUMENTS])) if earlier[:1] != "-"]
    databases = [_Clue("its database", arg) for arg in operands if _BARE_NAME.fullmatch(arg)]
    addresses = list(_addresses(command, situation, _ADDRESS_OPTIONS))
    # The host comes first, since staging often keeps production's database name.
    hosts = [clue for clue in addresses if clue.label in _HOST_LABELS]
    for arg in command.args[:_MOST_ARGUMENTS]:
        if arg.startswith("-h") and arg != "-h":  # as in `mysql -hdb.example.com`
            hosts.append(_Clue("-h", arg[2:], is_weak=command.remote))
    launchers, files = _launchers(command, situation), _files_behind_variables(command, situation)
    target = _decide(situation, hosts, addresses, launchers, databases, files)
    is_on_this_machine = not (hosts or command.remote or any("://" in clue.value for clue in addresses))
    return target if is_on_this_machine else _or_by_database(target, addresses + databases, situation)


def tests_target(command: Command, situation: Situation) -> Target:
    """Find the stage that a test run would connect to. The names of its tests and files are not evidence."""
    stages = (clue for clue in _stages(command, situation, _TEST_STAGE_OPTIONS) if clue.label not in _BUILD_MODES)
    addresses = list(_addresses(command, situation, frozenset(("--db-url", "--database-url", "--dsn"))))
    target = _decide(
        situation,
        _services(command, situation),
        addresses,
        _launchers(command, situation),
        stages,
        _test_databases_in_files(command, situation),
    )
    return _or_by_database(target, addresses, situation)


def names_production(text: str, situation: Situation) -> bool:
    """Whether one name, such as that of a host, a container or a service, is production's."""
    return _decide(situation, [_Clue("", text)]).stage is Stage.PRODUCTION


def host_target(command: Command, situation: Situation) -> Target:
    """Find the stage of the machine whose files a command changes: where it runs, or else where it copies to."""
    if command.remote:
        return _decide(situation, _launchers(command, situation), _ssh_host(command, situation))
    if command.program in _SSH:  # a redirect in the text that it sends
        return _decide(situation, _ssh_host(command, situation))
    if command.program not in _COPIERS:
        return _decide(situation, *_service_ranks(command, _places_in_a_copy(command), situation))
    hosts = [host for host in map(host_of_path, command.args[:_MOST_ARGUMENTS]) if host]
    if command.program == "sftp" and not hosts:
        hosts = [*Options(command.args, "-b -i -P -o -F -J").operands[:1]]
    return _decide(situation, (clue for host in hosts[-1:] for clue in _host_clues(host, situation)))


def _decide(situation: Situation, *ranks: Iterable[_Clue]) -> Target:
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


def _or_by_database(target: Target, clues: list[_Clue], situation: Situation) -> Target:
    """Where nothing else names a stage, go by whether the database is the one in production's env file."""
    if target.stage is Stage.UNKNOWN:
        for clue in clues:
            if name := production_database(clue.value, situation):
                return Target(Stage.PRODUCTION, clue.label, name, is_from_env_file=True)
    return target


def _files_behind_variables(client: Command, situation: Situation) -> Iterator[_Clue]:
    """The env files that the call loads, if the client is given a variable that may come from them."""
    if any(UNKNOWN in arg and not _SQL.search(arg[:500]) for arg in client.args[:_MOST_ARGUMENTS]):
        for path in env_files.named_env_files(client, situation):
            yield _Clue("its env file", os.path.basename(path))


def _launchers(command: Command, situation: Situation) -> Iterator[_Clue]:
    """Yield clues from the commands that start this one, such as `ssh prod`, `docker exec` or `doppler run`."""
    for inner, outer in pairwise(command.lineage()):
        if outer.program in _SSH:
            yield from _ssh_host(outer, situation)
        elif outer.program in _LENDS_SETTINGS or _starts_elsewhere(inner, outer):
            own: list[str] = [
                arg for arg in outer.args[:_MOST_ARGUMENTS] if arg not in inner.args and arg != inner.spelled
            ]
            if outer.program in (*DOCKER, "podman") and "run" in own:
                own = own[: own.index("run")]  # an image built for production is not production
            target = _decide(situation, *_service_ranks(outer, own, situation))
            if target.stage is not Stage.UNKNOWN:
                # A container on this machine may be called `app-dev` and still be given production's address.
                is_weak = outer.program in DOCKER and not outer.remote
                yield _Clue(f"the target of {outer.program}", target.name, is_weak)
            elif outer.program in _LIVE_BY_DEFAULT:
                yield _Clue(f"the default of {outer.program}", "production")


def _starts_elsewhere(inner: Command, outer: Command) -> bool:
    return inner.remote and (not outer.remote or outer.program in (*DOCKER, *KUBERNETES, "podman"))


def _ssh_host(command: Command, situation: Situation) -> Iterator[_Clue]:
    if command.program in _SSH:
        for host in Options(command.args, SSH_VALUED, in_order=True).operands[:1]:
            yield from _host_clues(_source_of(host, command), situation)


def _host_clues(address: str, situation: Situation) -> Iterator[_Clue]:
    host = address.rpartition("@")[2]
    yield _Clue("the host", host)
    if stage_of(host)[0] is Stage.UNKNOWN or situation.config.settings.production:
        yield _Clue(f"the ssh config for {host}", real_host(host, situation))


def _source_of(word: str, command: Command) -> str:
    """The word, or if it is unknown the names of the variables in the command, since `$PROD_HOST` says enough."""
    return " ".join(_VARIABLE.findall(command.text[:500])) if UNKNOWN in word else word


def _places_in_a_copy(command: Command) -> list[str]:
    """The arguments of a command such as `docker cp`, without the paths of the files."""
    places = [arg.partition(":")[0] for arg in command.args[:_MOST_ARGUMENTS] if ":" in arg]
    if not places:  # it runs a shell there, as `fly ssh console` does
        return list(command.args)
    options = [word for pair in option_values(command) if pair[0].startswith("-") for word in pair if "/" not in word]
    return options + places[-1:]


def _service_ranks(command: Command, args: Iterable[str], situation: Situation) -> Iterator[Iterable[_Clue]]:
    """Yield ranks of clues: the server, then other options and names, then saved contexts, then names again.

    The first time, a name in the command can only show production. The last time, it can also rule production out.
    """
    words = _without_content(list(args)[:_MOST_ARGUMENTS])
    prefixes = _PLACE_VARIABLES.get(command.program, ())
    variables = [_Clue(name, value) for name, value in command.env.items() if name.startswith(prefixes)]
    servers = [_Clue(option, value) for option, value in pairwise(words) if option in _SERVER_OPTIONS]
    yield servers + [clue for clue in variables if clue.label in _SERVER_VARIABLES]

    places = [_Clue(option, value) for option, value in pairwise(words) if option in _PLACE_OPTIONS]
    names = [_source_of(word, command) for word in words if word[:1] != "-" or word in ("--prod", "--production")]
    names += [command.cwd] if command.remote else []
    yield [*places, *variables, *(_Clue("the command", name, is_weak=True) for name in names)]
    yield (_Clue(*saved) for saved in saved_targets(command, situation))
    yield (_Clue("the command", name) for name in names)


def _without_content(args: list[str]) -> list[str]:
    """The words that may name a target. The variables that a command sets, such as NODE_ENV=production, do not."""
    words: list[str] = []
    for arg in args:
        pieces = arg.split("=", 1) if arg.startswith("-") else [arg]
        for piece in pieces:
            is_content = words[-1:] and words[-1] in _CONTENT_OPTIONS
            words.append("" if is_content or " " in piece or piece[:1] in "{[" or _SETTING.match(piece) else piece)
    return words


def _variables(command: Command, situation: Situation) -> Iterator[tuple[str, str]]:
    """The variables that a command is given, also as `make` and `rake` take them, with a hint for an unknown value."""
    given = (arg.partition("=") for arg in command.args[:_MOST_ARGUMENTS] if _SETTING.match(arg))
    for name, value in {**command.env, **{name: value for name, _, value in given}}.items():
        if UNKNOWN in value:
            sources = _SOURCE_OF_VALUE.findall(call_text(situation))
            yield from ((name, variable or program) for key, variable, program in sources if key == name)
        yield name, value


def _addresses(command: Command, situation: Situation, options: frozenset[str]) -> Iterator[_Clue]:
    """The database addresses that the call spells out. On another machine, `localhost` is that machine."""
    given = [(name, value) for name, value in option_values(command) if name in options]
    if "--url" in options:
        words = [arg for arg in command.args[:_MOST_ARGUMENTS] if not _SQL.search(arg[:500])]
        addresses = (arg for arg in words if "://" in arg[:40] or "host=" in arg[:200])
        given += (("its URL", arg) for arg in addresses)
        unknown = [arg for arg in words if UNKNOWN in arg][:1]
        given += (("its URL", _source_of(arg, command)) for arg in unknown)
    variables = _variables(command, situation)
    given += (each for each in variables if DATABASE_VARIABLE.search(each[0]) and "SHADOW" not in each[0])
    for label, value in given:
        is_one_of_several = bool(SET_ASIDE.search(label))
        if not is_one_of_several or label.startswith("TEST_"):
            yield _Clue(label, value, is_weak=command.remote)


def _services(command: Command, situation: Situation) -> Iterator[_Clue]:
    for name, value in _variables(command, situation):
        if _SERVICE_VARIABLE.search(name) and not SET_ASIDE.search(name):
            yield _Clue(name, value, is_weak=True)


def _stages(command: Command, situation: Situation, options: frozenset[str]) -> Iterator[_Clue]:
    """The stages that a command names. All are weak: a framework that lacks a stage's env file falls back to `.env`."""
    given = [(name, value) for name, value in option_values(command) if name in options]
    given += ((name, value) for name, value in _variables(command, situation) if _STAGE_VARIABLE.search(name))
    given += (("its env file", os.path.basename(path)) for path in env_files.named_env_files(command, situation))
    if command.program == "alembic":
        given += (("its section", value) for name, value in option_values(command) if name in ("-n", "--name", "env"))
    if "-e" in options:
        given += (("the command", arg) for arg in command.args[:_MOST_ARGUMENTS] if _is_stage_switch(arg))
    return (_Clue(label, value, is_weak=True) for label, value in given)


def _is_stage_switch(arg: str) -> bool:
    """Whether an argument picks a stage by itself, as `--prod`, Drush's `@prod` and the script `db:push:prod` do."""
    return arg in ("--prod", "--production") or arg[:1] == "@" or arg.endswith((":prod", ":production", "-prod"))


def _databases_in_files(command: Command, situation: Situation) -> Iterator[_Clue]:
    stage = env_files.stage_named(command)
    yield from _in_use(_settings_from_files(command, situation, [stage] if stage else []), command)


def _test_databases_in_files(command: Command, situation: Situation) -> Iterator[_Clue]:
    stage = env_files.stage_named(command)
    settings = _settings_from_files(command, situation, [stage] if stage else ["test", "testing"])
    if for_tests := [each for each in settings if "TEST" in each.name]:
        yield from (_Clue(f"{each.name} in {each.file}", each.value) for each in for_tests)
    elif settings and not _runner_chooses_database(command, situation):
        yield from _in_use(settings, command)


def _runner_chooses_database(command: Command, situation: Situation) -> bool:
    """Whether the tests' own config overrides `.env`. What a package's script then runs is judged when it is read."""
    if command.program in ("npm", "pnpm", "yarn", "bun"):
        return bool(_SCRIPT_DATABASE.search(current_text(f"{command.cwd}/package.json", situation.pace)))
    return bool(_PHPUNIT_DATABASE.search(current_text(f"{command.cwd}/phpunit.xml", situation.pace)))


def _settings_from_files(command: Command, situation: Situation, stages: list[str]) -> list[Setting]:
    if command.remote:
        return []
    paths = env_files.named_env_files(command, situation) + env_files.usual_env_files(command, *stages)
    return env_files.database_settings(paths, situation)


def _in_use(settings: list[Setting], command: Command) -> Iterator[_Clue]:
    """Yield the database settings in effect, from the env file that takes precedence.

    A local host outranks a database's name.
    """
    usable = [each for each in settings if not SET_ASIDE.search(each.name) and each.name not in command.env]
    winning = [each for each in usable if each.file == usable[0].file]
    hosts = [each for each in usable if each.name.endswith("HOST")]
    if any(stage_of(each.value)[0] is Stage.REHEARSAL for each in hosts):
        winning = [each for each in winning if each.name.endswith(("URL", "URI"))]
    yield from (_Clue(f"{each.name} in {each.file}", each.value) for each in (*winning, *hosts))
