"""The files that a command would copy onto another host, or into a container."""

import os
from collections.abc import Iterator, Sequence

from interlinked_harness.core.effects import UNKNOWN, Command, Word, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.known_options import RSYNC_VALUED
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

REMOTE_HOME = "/home/remote"

_REMOTE_PATH = lazy_regex(r"(?:[^/:]++/)?[^/:]++:(?!//)(.*)")  # kubectl may put a namespace before the pod
_PUT = lazy_regex(r"(?m)^[ \t-]*+put(?: +-\w+)* +(\S+)(?: +(\S+))?")
_CONTAINER_VALUED = "-c --container -n --namespace --context --kubeconfig -H --host -f --file -p --project-name --index"
# Each program's options that take a value, and the subcommands with which it copies.
_COPIERS = {
    "scp": ("-i -P -o -F -J -l -c -S", [""]),
    "rsync": (RSYNC_VALUED, [""]),
    "gcloud": ("--zone --project --port --ssh-key-file", ["compute scp"]),
    **dict.fromkeys(("docker", "podman"), (_CONTAINER_VALUED, ["cp", "container cp", "compose cp"])),
    **dict.fromkeys(("kubectl", "oc", "docker-compose"), (_CONTAINER_VALUED, ["cp", "rsync"])),
}


def remote_copies_of(command: Command) -> Iterator[Write]:
    if command.program == "sftp":
        yield from _puts(command)
    elif command.program == "ansible":
        yield from _copied_by_ansible(command)
    if command.program not in _COPIERS:
        return
    valued, subcommands = _COPIERS[command.program]
    options = Options(command.args, valued)
    if command.program == "rsync" and options.has("-n", "--dry-run", "--list-only", "--ignore-existing"):
        return
    for words in map(str.split, subcommands):
        operands = options.operands[len(words) :]
        is_copy = options.operands[: len(words)] == words and len(operands) > 1
        if is_copy and (found := _REMOTE_PATH.match(operands[-1])):
            yield from _placed(operands[:-1], found[1], command)


def _puts(command: Command) -> Iterator[Write]:
    folder = next((found[1] for found in map(_REMOTE_PATH.match, command.args[-1:]) if found), "")
    for source, destination in _PUT.findall("".join(command.stdin)):
        yield from _placed([Word(source)], os.path.join(folder, destination), command)


def _copied_by_ansible(command: Command) -> Iterator[Write]:
    options = Options(command.args, "-m --module-name -a --args")
    settings = dict(each.partition("=")[::2] for each in " ".join(options.values("-a", "--args")).split())
    copies = (options.value("-m", "--module-name") or "").endswith(("copy", "template", "synchronize"))
    keeps = options.has("-C", "--check") or settings.get("force") in ("no", "false")
    if copies and "dest" in settings and not keeps:
        yield from _placed([Word(settings.get("src", "content"))], settings["dest"], command)


def _placed(sources: Sequence[Word], destination: str, command: Command) -> Iterator[Write]:
    """Yield the remote writes of a copy.

    We cannot see whether the destination is a folder, so both possibilities are given unless its spelling shows which.
    """
    path = os.path.normpath(absolute(destination.replace("~", REMOTE_HOME, 1), REMOTE_HOME))
    is_folder = destination.endswith(("/", "~", "/.")) or destination in ("", ".") or len(sources) > 1
    for source in sources:
        origin = absolute(source, command.cwd)
        name = os.path.basename(source)
        if name in ("", ".") or source.pattern:  # a folder's contents
            yield Write(f"{path}/{UNKNOWN}", origin=origin, by=command)
            continue
        if not is_folder:
            yield Write(path, origin=origin, by=command)
        if is_folder or "." not in os.path.basename(path):
            yield Write(f"{path}/{name}", origin=origin, by=command)
