"""The hosts that a command would contact."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs.hosts import host_of_path, is_loopback, read_address
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, requests_of
from interlinked_harness.shell.known_options import RSYNC_VALUED, SSH_VALUED
from interlinked_harness.shell.options import Options

Kind = Literal["transfer", "git-remote", "package-install"]

NETCATS = ("nc", "ncat", "netcat", "nc.traditional", "nc.openbsd")
NETCAT_VALUED = """-e -c -p -s -w -i -q -x -X -I -O -T -m -o -W --exec --sh-exec --lua-exec --proxy --proxy-type --wait
    --source --source-port --ssl-cert --ssl-key --allow --output"""
COPIERS = {
    "scp": "-c -D -F -i -J -l -o -P -S -X",
    "rsync": RSYNC_VALUED,
}
MAILERS = ("mail", "mailx", "s-nail", "sendmail", "mutt", "neomutt", "msmtp", "swaks")
LOOKUPS = ("dig", "nslookup", "host", "drill", "whois", "ping", "ping6", "traceroute", "tracepath", "mtr")

_SOCAT_HOST = lazy_regex(r"(?:tcp|udp|sctp|ssl|openssl|dtls|socks|proxy)[\w-]*+:(\[[^]]*+\]|[^:,]*+)(.*)", re.I | re.S)
_SSH_RELAY = lazy_regex(r"(?:hostname|proxyjump|proxycommand)\b", re.I)
_DEVICE = lazy_regex(r"/dev/(?:tcp|udp)/([^/]++)/")
_REMOTE_NAME = lazy_regex(r"[\w.-]++")
_GIT_VALUED = """-o --push-option --repo -b --branch --origin --depth -j --jobs -c --config --filter --reference -s -X
    --strategy --strategy-option --upload-pack --receive-pack --shallow-since --deepen --template --sort"""
_PACKAGE_VALUED = "-C --prefix --cwd --dir --directory --project -w --workspace --filter -F --registry"
_LOCAL_SUBCOMMANDS = ("help", "version", "completion", "config", "configure", "alias")


class Contact(Struct, frozen=True):
    host: str  # empty where the command does not name it
    is_loopback: bool
    kind: Kind


def contacts(command: Command) -> list[Contact]:
    read = _PROGRAMS.get(command.program)
    if read is None or "--help" in command.args or command.args in (("--version",), ("-V",), ("-h",)):
        return []
    return read(command)


def device_contact(path: str) -> Contact | None:
    """Return the contact that a redirect to `/dev/tcp/HOST/PORT` makes, or None for another path.

    Bash opens a socket for such a redirect, which shows as a write and not as a command.
    """
    match = _DEVICE.match(path)
    return Contact(match[1], is_loopback(match[1]), "transfer") if match else None


def _transfers(command: Command, hosts: Iterable[str | None] = ("",)) -> list[Contact]:
    return [Contact(host, is_loopback(host, command), "transfer") for host in dict.fromkeys(hosts) if host is not None]


def _http(command: Command) -> list[Contact]:
    return _transfers(command, (host for request in requests_of(command) for host in request.hosts()))


def _first_operand(valued: str) -> Callable[[Command], list[Contact]]:
    return lambda command: _transfers(
        command, (read_address(operand).host for operand in Options(command.args, valued).operands[:1])
    )


def _netcat(command: Command) -> list[Contact]:
    options = Options(command.args, NETCAT_VALUED)
    if options.has("-U", "--unixsock"):
        return []
    named = [operand for operand in options.operands if not operand.isdigit()][:1]
    # A listener with no address answers anyone.
    hosts = [read_address(each).host for each in (*named, *options.values("-x", "--proxy"))]
    return _transfers(command, hosts or [""])


def _socat(command: Command) -> list[Contact]:
    hosts = []
    for match in filter(None, map(_SOCAT_HOST.match, command.args)):
        listens = not match[2].startswith(":")
        bound = match[2].partition("bind=")[2].partition(",")[0]
        hosts.append(read_address(bound if listens else match[1]).host)
    return _transfers(command, hosts)


def ssh_options(command: Command) -> tuple[Word | None, Options]:
    """Parse an ssh command into its destination and the options on either side of it.

    The operands of the result are the remote command.
    """
    before = Options(command.args, f"{SSH_VALUED} -M" if command.program == "autossh" else SSH_VALUED, in_order=True)
    options = Options(before.operands[1:], SSH_VALUED, in_order=True)
    options.given += before.given
    return next(iter(before.operands), None), options


def _ssh(command: Command) -> list[Contact]:
    destination, options = ssh_options(command)
    if destination is None or options.has("-G", "-Q", "-O"):
        return []
    relays = [*options.values("-J"), *("" for setting in options.values("-o") if _SSH_RELAY.match(setting))]
    return _transfers(command, (read_address(each).host for each in (destination, *relays)))


def _copier(command: Command) -> list[Contact]:
    operands = Options(command.args, COPIERS[command.program]).operands
    hosts = [host_of_path(operand) for operand in operands]
    is_unseen = command.program == "scp" and not any(hosts) and any(UNKNOWN in operand for operand in operands)
    return _transfers(command, [UNKNOWN] if is_unseen else hosts)


def _lookup(command: Command) -> list[Contact]:
    """Return the contact made by a command that looks up a host.

    The name itself is sent out, so only a query about this machine stays on it.
    """
    operands = Options(command.args, "-c -i -W -w -t -p -s -m").operands
    return _transfers(command, [each.lower() for each in operands if not each.startswith(("+", "@"))][:1] or [""])


def _openssl(command: Command) -> list[Contact]:
    if command.args[:1] != ("s_client",):
        return []
    named = (after for arg, after in zip(command.args, command.args[1:], strict=False) if arg == "-connect")
    return _transfers(command, [read_address(next(named, "")).host])


def _git(command: Command) -> list[Contact]:
    """Return the hosts that a git command would contact.

    The shell model repeats a git command without its global options, so the subcommand comes first.
    """
    subcommand = command.args[0] if command.args else ""
    if subcommand in ("send-email", "imap-send", "svn", "p4"):
        return _transfers(command)
    if subcommand not in ("fetch", "pull", "push", "clone", "ls-remote", "remote", "submodule", "lfs"):
        return []
    options = Options(command.args[1:], _GIT_VALUED)
    operands = [*options.values("--repo"), *options.operands]
    if subcommand in ("remote", "submodule", "lfs"):
        action, operands = operands[:1], operands[1:]
        if action == ["add"] and subcommand == "submodule":
            return _transfers(command, map(host_of_path, operands[:1]))
        if action not in (["update"], ["show"], ["prune"], ["fetch"], ["pull"], ["push"]):
            return []
        operands = operands if subcommand == "lfs" else []
    if not operands or (subcommand != "clone" and _REMOTE_NAME.fullmatch(operands[0]) and operands[0][0] != "."):
        return [Contact("", is_loopback=False, kind="git-remote")]
    return _transfers(command, [UNKNOWN if operands[0].startswith(UNKNOWN) else host_of_path(operands[0])])


def _package_manager(installs: str, sends: str = "") -> Callable[[Command], list[Contact]]:
    """Make a function that gives a package manager's contacts.

    `installs` lists the subcommands that fetch from the registry, with `-` for no subcommand. `sends` lists those
    that send to it.
    """
    fetching, sending = installs.split(), sends.split()

    def read(command: Command) -> list[Contact]:
        options = Options(command.args, _PACKAGE_VALUED)
        words = [word for word in options.operands if not word.startswith("+") and word not in ("pip", "tool", "npm")]
        subcommand = words[0] if words else "-"
        if subcommand in sending:
            return [] if options.has("--dry-run") else _transfers(command)
        if subcommand not in fetching or options.has("--offline", "--no-index"):
            return []
        # A package or an index given by URL is not the project's own registry.
        urls = (arg.rpartition("=")[2] if arg.startswith("-") else arg for arg in command.args if "://" in arg)
        named = _transfers(command, (host_of_path(url.rpartition(" ")[2]) for url in urls))
        return [*named, Contact("", is_loopback=False, kind="package-install")]

    return read


def _package_runner(command: Command) -> list[Contact]:
    return [Contact("", is_loopback=False, kind="package-install")]


def _service(*local: str) -> Callable[[Command], list[Contact]]:
    """Make a function that gives the contacts of a vendor's client.

    Such a client calls its vendor's servers for all but a few `local` subcommands.
    """

    def read(command: Command) -> list[Contact]:
        options = Options(command.args, "--endpoint-url")
        if not options.operands or options.operands[0] in (*_LOCAL_SUBCOMMANDS, *local):
            return []
        return _transfers(command, [read_address(options.value("--endpoint-url") or "").host])

    return read


def _only(subcommands: str) -> Callable[[Command], list[Contact]]:
    """Make a function for a program that uses the network only with these subcommands."""
    sending = frozenset(subcommands.split())
    return lambda command: [] if sending.isdisjoint(Options(command.args).operands[:3]) else _transfers(command)


def _containers(command: Command) -> list[Contact]:
    options = Options(command.args, "-H --host -c --context -f --file", in_order=True)
    words = [word for word in options.operands[:2] if word not in ("image", "compose", "buildx", "manifest")][:1]
    if words in (["push"], ["login"]) or (words == ["build"] and "--push" in command.args):
        return _transfers(command)
    daemons = (host for host in options.values("-H", "--host") if not host.startswith("unix:"))
    pulls = _package_runner(command) if words == ["pull"] else []
    return pulls + _transfers(command, (read_address(daemon).host for daemon in daemons))


def _database(command: Command) -> list[Contact]:
    hosts = Options(command.args, "-h --host").values("-h", "--host")
    urls = [arg.rpartition("=")[2] if arg.startswith("-") else arg for arg in command.args if "://" in arg[:32]]
    return _transfers(command, (read_address(each).host or None for each in (*hosts, *urls)))


def _each(names: str, read: Callable[[Command], list[Contact]]) -> dict[str, Callable[[Command], list[Contact]]]:
    return dict.fromkeys(names.split(), read)


_NODE_INSTALLS = "install i ci add update up upgrade outdated audit view info search dlx create"
_NODE_SENDS = "publish unpublish deprecate login adduser dist-tag owner access token"
_PROGRAMS: dict[str, Callable[[Command], list[Contact]]] = {
    **dict.fromkeys(HTTP_CLIENTS, _http),
    **dict.fromkeys(NETCATS, _netcat),
    **dict.fromkeys(COPIERS, _copier),
    **dict.fromkeys(LOOKUPS, _lookup),
    **dict.fromkeys(MAILERS, _transfers),
    "socat": _socat,
    "openssl": _openssl,
    "git": _git,
    **_each("ssh autossh mosh ssh-copy-id", _ssh),
    **_each("sftp", _first_operand(f"{SSH_VALUED} -P")),
    **_each("telnet ftp lftp tftp ncftp ncftpput websocat", _first_operand("-u -e -c -P -l -H")),
    **_each("aria2c axel lynx w3m links elinks", _first_operand("-o -x -n")),
    **_each("psql pg_dump pg_restore mysql mysqldump mariadb mongosh mongo redis-cli valkey-cli", _database),
    **_each("docker podman nerdctl docker-compose", _containers),
    **_each(
        "grpcurl wscat nmap smbclient croc wormhole ffsend pastebinit gist wgetpaste skopeo crane oras", _transfers
    ),
    **_each("ngrok cloudflared lt localtunnel tmate bore zrok", _transfers),
    **_each("gh glab aws gcloud gsutil bq az azcopy doctl hcloud linode-cli oci s3cmd s5cmd rclone b2", _service()),
    **_each("heroku fly flyctl railway vercel netlify firebase", _service("dev", "build", "emulators:start")),
    **_each("kubectl oc helm", _service("kustomize", "template", "lint", "create", "package")),
    **_each("wrangler", _only("deploy publish secret tail login r2 kv")),
    **_each("supabase", _only("push pull deploy link login secrets projects")),
    **_each("terraform tofu terragrunt pulumi", _only("plan apply destroy import refresh up preview")),
    **_each("serverless sls cdk sam", _only("deploy destroy remove sync")),
    **_each("twine hf huggingface-cli", _only("upload")),
    **_each("mvn mvnw gradle gradlew", _only("deploy publish")),
    **_each("npm pnpm bun", _package_manager(_NODE_INSTALLS, _NODE_SENDS)),
    **_each("yarn", _package_manager(f"- {_NODE_INSTALLS}", _NODE_SENDS)),
    **_each("npx pnpx bunx uvx", _package_runner),
    **_each(
        "pip pipx uv poetry pdm pipenv hatch flit conda mamba micromamba",
        _package_manager("install download add sync lock update upgrade create wheel compile", "publish"),
    ),
    **_each("cargo", _package_manager("install add fetch update search", "publish yank login owner")),
    **_each("go", _package_manager("get install mod")),
    **_each("gem", _package_manager("install update fetch", "push yank")),
    **_each("bundle composer", _package_manager("- install update add require")),
    **_each("dotnet", _package_manager("restore add", "nuget")),
    **_each("apt apt-get dnf yum apk zypper brew", _package_manager("install add update upgrade reinstall")),
}
