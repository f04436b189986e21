"""Commands sent into a container or a pod, or to other hosts."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.expand import join, split
from interlinked_harness.shell.launch import Launch, Mounts, settings_in, subcommands
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_CONTAINER_VALUED = (
    "-a -c -e -h -l -m -p -u -v -w --add-host --attach --cap-add --cap-drop --cgroupns --cidfile --cpus --cpu-shares "
    "--cpuset-cpus --detach-keys --device --dns --entrypoint --env --env-file --expose --gpus --group-add --health-cmd "
    "--health-interval --health-retries --health-timeout --hostname --index --ip --ipc --label --link --log-driver "
    "--log-opt --memory --memory-swap --mount --name --net --network --network-alias --pid --pids-limit --platform "
    "--pod --publish --pull --restart --runtime --security-opt --shm-size --stop-signal --stop-timeout --sysctl "
    "--tmpfs --ulimit --user --userns --uts --volume --volumes-from --workdir"
)
_COMPOSE_VALUED = "-f --file -p --project-name --project-directory --profile --env-file --progress --ansi --parallel"
_KUBECTL_VALUED = (
    "-n -c -s -f -v -l --namespace --container --context --kubeconfig --cluster --user --server --token --as "
    "--as-group --request-timeout --pod-running-timeout --filename --image --env --restart --certificate-authority"
)
_QUOTED = lazy_regex(r'"((?:[^"\\]|\\.)++)"')
_ANSIBLE_VALUED = "-a --args -m --module-name -i --inventory -e --extra-vars -u --user -l --limit -f --forks"
# Images whose entry point is the tool, so that their arguments begin with its subcommand.
_TOOL_IMAGES = {"aws-cli": "aws", "opentofu": "tofu"} | {
    name: name for name in ("terraform", "kubectl", "helm", "git", "flyway", "liquibase", "rclone", "mc", "curl")
}


def _in_container(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    options = Options(args, _CONTAINER_VALUED, in_order=True)
    if not options.operands or options.has("--help"):
        return
    image, *argv = options.operands
    argv = argv[1:] if argv[:1] == ["--"] else argv
    tool = _TOOL_IMAGES.get(image.rpartition("/")[2].partition(":")[0]) if "run" in command.args else None
    if entry_point := options.value("--entrypoint"):
        argv = [*split([entry_point]), *argv]
    elif tool and argv[:1] not in ([tool], ["sh"], ["bash"]):
        argv = [Word(tool), *argv]
    if argv:
        env, mounts = settings_in(options.values("-e", "--env")), _bind_mounts(options, command)
        yield Launch(argv, folder=options.value("-w", "--workdir"), env=env, mounts=mounts, remote=True)


def _bind_mounts(options: Options, command: Command) -> Mounts:
    """List a container's bind mounts, deepest first.

    A source that is a bare name is a volume, and is left out because we cannot see its files.
    """
    pairs = [volume.split(":")[:2] for volume in options.values("-v", "--volume") if ":" in volume]
    for mount in options.values("--mount"):
        fields = {key: value for key, _, value in (field.partition("=") for field in mount.split(","))}
        target = fields.get("target") or fields.get("destination") or fields.get("dst", "")
        pairs.append([fields.get("source") or fields.get("src", ""), target])
    binds = (
        (os.path.normpath(target), absolute(source, command.cwd))
        for source, target in pairs
        if source.startswith(("/", ".")) and target.startswith("/")
    )
    return () if command.remote else tuple(sorted(binds, reverse=True))


compose = subcommands({"exec run": _in_container}, _COMPOSE_VALUED)
docker = subcommands(
    {"exec run": _in_container, "container": subcommands({"exec run": _in_container}), "compose": compose},
    "-H --host -c --context --config -l --log-level --connection --url -n --namespace",
)


def kubectl(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    options = Options(args, _KUBECTL_VALUED)
    if options.operands[:1] not in (["exec"], ["run"], ["debug"], ["rsh"]) or options.has("--help", "--dry-run"):
        return
    argv = options.after_dashes
    if argv is None:
        argv = list(args)
        for _ in ("subcommand", "pod"):
            argv = Options(argv, _KUBECTL_VALUED, in_order=True).operands[1:]
        argv = Options(argv, _KUBECTL_VALUED, in_order=True).operands
    if argv:
        yield Launch(argv, remote=True)


def ansible(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    options = Options(args, _ANSIBLE_VALUED)
    module = (options.value("-m", "--module-name") or "command").rpartition(".")[2]
    if module in ("command", "shell", "raw") and not options.has("-C", "--check", "--list-hosts"):
        is_here = options.operands[:1] in (["localhost"], ["127.0.0.1"])
        yield from (Launch(script=text, remote=not is_here) for text in options.values("-a", "--args"))


def cloud_ssh(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap the ssh commands of gcloud, fly, vagrant and the like.

    The remote command is in an option, or follows `--` and ssh's own options.
    """
    if "ssh" not in args and args[:1] != ("console",):
        return
    script_options = ("--command", "--ssh-command", "-c" if command.program == "vagrant" else "-C")
    options = Options(args, " ".join(script_options))
    passed_on = Options(options.after_dashes or (), "-L -R -D -o -i -p -l", in_order=True).operands
    if options.has("--help", "--dry-run"):
        return
    if words := options.values(*script_options) or passed_on:
        yield Launch(script=join(words, " "), remote=True)
    elif command.stdin:
        yield Launch(script=join(command.stdin), remote=True, took_stdin=True)


def heroku_run(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap `heroku run`, which takes its own options from anywhere before `--`, and joins what is left."""
    valued = ("-a", "--app", "-r", "--remote", "-s", "--size", "-e", "--env", "--type")
    words: list[Word] = []
    remaining = iter(args)
    for arg in remaining:
        if arg == "--":
            words += remaining
        elif arg in valued and (not words or arg in valued[:4]):
            next(remaining, None)
        elif words or not arg.startswith("-"):
            words.append(arg)
    if len(words) == 1:
        yield Launch(script=words[0], remote=True)
    elif words:
        yield Launch(words, remote=True)


def kamal(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap `kamal app exec`, `kamal server exec` and `kamal accessory exec NAME`."""
    options = Options(args, "-d --destination -c --config-file -r --roles -h --hosts --version -e --env")
    operands = options.operands
    words = operands[3:] if operands[:1] == ["accessory"] else operands[2:]
    if operands[1:2] == ["exec"] and words and not options.has("--help"):
        yield Launch(script=join(words, " "), remote=True)


def cloud_command(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap `aws ssm send-command`, `aws ecs execute-command`, `az vm run-command` and `az container exec`."""
    names = ("--command", "--scripts", "--script", "--exec-command")
    options = Options(args, " ".join((*names, "--parameters")))
    texts: list[str] = [*options.values(*names)]
    for parameters in options.values("--parameters"):
        listed = parameters.partition("commands")[2].lstrip('":= ')
        texts += _QUOTED.findall(listed) or [listed.strip("[]")]
    yield from (Launch(script=Word(text), remote=True) for text in texts if text)


def salt(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    for function, text in pairwise(args):
        if function in ("cmd.run", "cmd.shell"):
            yield Launch(script=text, remote=True)
