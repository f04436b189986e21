"""The targets that a tool remembers, and uses when a command names none: a context, a project, an app."""

import fnmatch
import os
from collections.abc import Iterator

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.call_parts import earlier_commands, option_values

KUBERNETES = ("kubectl", "k", "kubecolor", "oc", "helm", "helmfile")
DOCKER = ("docker", "docker-compose")

_KUBERNETES_CONTEXT = lazy_regex(r"(?m)^current-context: *[\"']?([^\s\"']+)")
_DOCKER_CONTEXT = lazy_regex(r'"currentContext": *"([^"]+)')
_GCLOUD_PROJECT = lazy_regex(r"(?m)^project *= *(\S+)")
_FLY_APP = lazy_regex(r"(?m)^app *= *[\"']([^\"']+)")


def saved_targets(command: Command, situation: Situation) -> Iterator[tuple[str, str]]:
    """Yield a label and a name for each saved target that the command would use. Raises CannotRead."""
    if command.remote:
        return
    given = {name for name, _ in option_values(command)} | set(command.env)
    if command.program in KUBERNETES and given.isdisjoint(("--context", "--kube-context")):
        yield from _kubernetes_targets(command, situation)
    elif command.program in DOCKER and given.isdisjoint(("--context", "-H", "--host", "DOCKER_HOST", "DOCKER_CONTEXT")):
        saved = _DOCKER_CONTEXT.findall(current_text(f"{situation.home}/.docker/config.json", situation.pace))
        chosen = _chosen(command, situation, "docker context use")
        yield from (("the current context", name) for name in (saved + chosen)[-1:])
    elif command.program == "gcloud" and given.isdisjoint(("--project", "--configuration", "CLOUDSDK_CORE_PROJECT")):
        folder = f"{situation.home}/.config/gcloud"
        active = current_text(f"{folder}/active_config", situation.pace).strip()[:100] or "default"
        saved = _GCLOUD_PROJECT.findall(current_text(f"{folder}/configurations/config_{active}", situation.pace))
        chosen = _chosen(command, situation, "gcloud config set project")
        yield from (("the current project", name) for name in (saved + chosen)[-1:])
    elif command.program == "az" and "--subscription" not in given:
        yield from (("the subscription", name) for name in _chosen(command, situation, "az account set")[-1:])
    elif command.program in ("fly", "flyctl") and given.isdisjoint(("-a", "--app", "-c", "--config", "FLY_APP")):
        text = "" if UNKNOWN in command.cwd else current_text(f"{command.cwd}/fly.toml", situation.pace)
        yield from (("the app in fly.toml", name) for name in _FLY_APP.findall(text)[:1])


def real_host(alias: str, situation: Situation) -> str:
    """The `HostName` that the person's ssh config gives a host, or else the host itself. Raises CannotRead."""
    lines = current_text(f"{situation.home}/.ssh/config", situation.pace).splitlines()
    situation.pace.spend(len(lines) // 2)
    applies = False
    for line in lines:
        keyword, *values = line.lower().replace("=", " ").split() or [""]
        if keyword in ("host", "match"):
            applies = keyword == "host" and any(fnmatch.fnmatchcase(alias.lower(), each) for each in values)
        elif applies and keyword == "hostname" and values:
            return values[0].replace("%h", alias)
    return alias


def _kubernetes_targets(command: Command, situation: Situation) -> Iterator[tuple[str, str]]:
    file = dict(option_values(command)).get("--kubeconfig") or command.env.get("KUBECONFIG", "").partition(":")[0]
    path = os.path.join(command.cwd, file) if file else f"{situation.home}/.kube/config"
    saved = [] if UNKNOWN in path else _KUBERNETES_CONTEXT.findall(current_text(path, situation.pace))
    chosen = _chosen(command, situation, "kubectl config use-context", "kubectl ctx", "kubectx")
    yield from (("the current context", name) for name in (saved + chosen)[-1:])
    namespaces = _chosen(command, situation, "kubectl config set-context --current", "kubens", "oc project")
    yield from (("the current namespace", name) for name in namespaces[-1:])


def _chosen(command: Command, situation: Situation, *choosers: str) -> list[str]:
    """List the values set earlier in the same call by commands such as `kubectl config use-context`, in order."""
    beginnings = tuple(f"{each} " for each in choosers)
    earlier = earlier_commands(command, situation)
    return [each.args[-1] for each in earlier if " ".join((each.program, *each.args[:5])).startswith(beginnings)]
