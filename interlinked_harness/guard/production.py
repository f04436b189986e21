"""Tells whether a command is aimed at production, from the URL, profile, context, host or env file that it uses."""

import fnmatch
import os
from collections.abc import Iterator
from itertools import pairwise

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.files import settings_in
from interlinked_harness.core.situation import Situation

_PRODUCTION = lazy_regex(r"(?i)(?<![a-z])(?<!non[-_])(?<!pre[-_])(?:prod|production|prd|live)(?![a-z])")
_REHEARSAL = lazy_regex(r"(?i)(?<![a-z])(?:dev|staging|stg|test|qa|sandbox|copy|clone|snapshot|dump|like)(?![a-z])")
_URL = lazy_regex(r"\w://(?:[^/@\s]*@)?([\w.-]+)(?::\d+)?(/[\w.-]*)?")
_LOOPBACK = lazy_regex(r"localhost|127\.[\d.]+|0\.0\.0\.0|host\.docker\.internal")
_TARGET_VARIABLE = lazy_regex(
    r"(?:^|_)(?:ENV|ENVIRONMENT|STAGE|PROFILE|CONTEXT|NAMESPACE|WORKSPACE|PROJECT|APP|SETTINGS_MODULE|URL|URI"
    r"|DSN|HOST)$"
    r"|^(?:KUBECONFIG|PGHOST|PGDATABASE|PGSERVICE|DB_DATABASE|DB_NAME|DOTENV_CONFIG_PATH|ENV_FILE)$"
)
_DATABASE_VARIABLE = lazy_regex(
    r"(?:DATABASE|DB|POSTGRES\w*|MYSQL|MONGO\w*|DIRECT)_(?:URL|URI|HOST)$|^(?:PGHOST|SQLALCHEMY_DATABASE_URI)$"
)
_TARGET_OPTIONS = frozenset(
    (
        *("--env", "--environment", "-e", "--stage", "--profile", "--context", "--kube-context", "--kubeconfig"),
        *("--namespace", "-n", "--host", "-h", "-H", "--project", "--app", "-a", "--settings", "--cluster", "--stack"),
        *("--destination", "-d", "--dbname", "--database", "--url", "--remote", "--subscription", "--resource-group"),
        *("--env-file", "--var-file", "-var-file", "--config", "--inventory", "-i", "--target", "--workspace"),
    )
)
_ENVIRONMENT_NAMES = ("--env", "--environment", "APP_ENV", "RAILS_ENV", "NODE_ENV", "DJANGO_ENV", "FLASK_ENV")
_KUBERNETES = ("kubectl", "helm", "oc", "helmfile", "kustomize", "skaffold")
_TERRAFORM = ("terraform", "tofu", "terragrunt")


def production_sign(command: Command, situation: Situation, *, uses_database: bool = False) -> str | None:
    """Name what shows that a command is aimed at production, or return None.

    `uses_database` is for a command that takes its database from the project's env files, as tests and ORMs do.
    """
    situation.pace.spend(10 + len(command.args))
    patterns = situation.config.settings.production
    for label, value in _targets(command, situation, uses_database=uses_database):
        if name := _production_name(value[:500], patterns):
            return f"{label} is {name}"
    return None


def names_production(text: str, situation: Situation) -> bool:
    """Whether one name, such as that of a host, a container or a service, is production's."""
    return _production_name(text[:500], situation.config.settings.production) is not None


def env_files_of(command: Command) -> list[str]:
    """The env files that a command loads, the one that wins first. Frameworks fall back from `.env.NAME` to `.env`."""
    named = [value for label, value in _options_of_lineage(command) if label == "--env-file"]
    named += (value for each in command.lineage() if each.program.startswith("dotenv") for value in _dotenv_files(each))
    stages = [value for label, value in (*_options(command), *command.env.items()) if label in _ENVIRONMENT_NAMES]
    names = named or [*(f".env.{each}" for each in stages[:1]), ".env.local", ".env"]
    return [os.path.normpath(os.path.join(command.cwd, name)) for name in names if UNKNOWN not in command.cwd + name]


def _production_name(value: str, patterns: tuple[str, ...]) -> str | None:
    """The part of a value that names production. Of a URL that is the host or the database, never the password."""
    url = _URL.search(value)
    names = [url[1], (url[2] or "")[1:]] if url else [value.rpartition("@")[2]]
    for name in filter(None, names):
        if any(fnmatch.fnmatch(name.lower(), pattern.lower()) for pattern in patterns):
            return name
        is_local = url is not None and _LOOPBACK.fullmatch(url[1])
        if _PRODUCTION.search(name) and not (is_local or _REHEARSAL.search(name.removesuffix(".dev"))):
            return name
    return None


def _targets(command: Command, situation: Situation, *, uses_database: bool) -> Iterator[tuple[str, str]]:
    """Each value that says where a command acts, with what it is called."""
    if "--prod" in command.args or "--production" in command.args:
        yield "the flag", "--prod"
    yield from _options_of_lineage(command)
    yield from (("its URL", arg) for arg in command.args if "://" in arg[:40] and " " not in arg)
    yield from ((name, value) for name, value in command.env.items() if _TARGET_VARIABLE.search(name))
    for inner, outer in pairwise(command.lineage()):
        if inner.remote and not outer.remote:
            own = (arg for arg in outer.args if arg not in inner.args and arg != inner.spelled and " " not in arg)
            yield from ((f"the target of {outer.program}", arg) for arg in own if not arg.startswith(("-", "/")))
            yield from _targets(outer, situation, uses_database=False)
    if not command.remote and UNKNOWN not in command.cwd:
        yield from _saved_targets(command, situation)
        if uses_database:
            yield from _databases_in_env_files(command, situation)


def _options(command: Command) -> Iterator[tuple[str, str]]:
    words = [piece for arg in command.args[:200] for piece in arg.split("=", 1)]
    for option, value in pairwise(words):
        if (option in _TARGET_OPTIONS or (option.isupper() and _TARGET_VARIABLE.search(option))) and " " not in value:
            yield option, value


def _options_of_lineage(command: Command) -> Iterator[tuple[str, str]]:
    for each in command.lineage():
        yield from _options(each)
        if each.program.startswith("dotenv"):
            yield from (("its env file", name) for name in _dotenv_files(each))


def _dotenv_files(command: Command) -> list[str]:
    return [value for option, value in pairwise(command.args[:8]) if option in ("-e", "-f", "--file")]


def _saved_targets(command: Command, situation: Situation) -> Iterator[tuple[str, str]]:
    """The targets that an earlier command has chosen, in this call or before it."""
    commands = situation.effects.commands
    situation.pace.spend(len(commands) // 4)
    earlier = commands[: commands.index(command)] if command in commands else []
    sourced = [each.args[0] for each in earlier if each.program in (".", "source") and each.args]
    yield from (("its env file", os.path.basename(name)) for name in sourced)
    if command.program in _KUBERNETES and not any(label.endswith("context") for label, _ in _options(command)):
        chosen = [
            each.args[-1] for each in earlier if each.args and ("use-context" in each.args or "ctx" in each.program)
        ]
        config = current_text(command.env.get("KUBECONFIG") or f"{situation.home}/.kube/config", situation.pace)
        saved = [line.partition(":")[2].strip() for line in config.split("\n") if line.startswith("current-context:")]
        yield from (("the current context", name) for name in (*saved, *chosen)[-1:])
    elif command.program in _TERRAFORM:
        yield "its folder", situation.name_of(situation.real(command.cwd))
        chosen = [each.args[-1] for each in earlier if each.args[:2] == ("workspace", "select")]
        saved_name = current_text(f"{command.cwd}/.terraform/environment", situation.pace).strip()
        yield "the workspace", (saved_name, *chosen)[-1]


def _databases_in_env_files(command: Command, situation: Situation) -> Iterator[tuple[str, str]]:
    seen = set(command.env)
    for path in env_files_of(command):
        for name, value in settings_in(current_text(path, situation.pace)).items():
            if name not in seen and _DATABASE_VARIABLE.search(name) and "TEST" not in name:
                seen.add(name)
                yield f"{name} in {os.path.basename(path)}", value
