"""What a command would send to another machine.

Programs whose purpose is to store a secret, such as `gh secret set` and `docker login`, are left out.
"""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.guard.programs.hosts import host_of_path
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, STDIN_NAMES, requests_of
from interlinked_harness.guard.programs.network import COPIERS, LOOKUPS, MAILERS, NETCATS, contacts, ssh_options
from interlinked_harness.shell.options import Options

SHARERS = ("croc", "wormhole", "ffsend", "pastebinit", "gist", "wgetpaste")

_BUCKET_VALUED = """--profile --region --endpoint-url --exclude --include --acl --content-type --cache-control --sse
    --storage-class --config --filter --exclude-from --project -h -x -o"""
_FORGE_FILES = ("-F", "--body-file", "--notes-file")
_AZURE_FILES = ("-f", "--file", "-s", "--source")


class Upload(Struct, frozen=True):
    values: Sequence[Word] = ()  # arguments whose text is sent
    files: Sequence[Word] = ()  # files and folders, with a name from STDIN_NAMES for the input
    headers: Sequence[Word] = ()


def uploads_of(command: Command) -> list[Upload]:
    """Return what a command would send to other machines. The list is empty if nothing leaves this one."""
    read = _SENDERS.get(command.program)
    if read is None or all(contact.is_loopback for contact in contacts(command)):
        return []
    return list(read(command))


def _input() -> list[Word]:
    return [Word(STDIN_NAMES[0])]


def _http(command: Command) -> Iterator[Upload]:
    for request in requests_of(command):
        if request.outside_hosts(command):
            urls = [url for url in request.urls if isinstance(url, Word)]
            yield Upload([*request.body, *urls], request.files, request.headers)


def _stream(command: Command) -> Iterator[Upload]:
    yield Upload(command.args, _input())


def _socat(command: Command) -> Iterator[Upload]:
    addresses = (arg.partition(",")[0].partition(":") for arg in command.args)
    files = [Word(name or kind) for kind, _, name in addresses if not name or kind.lower() in ("file", "open", "gopen")]
    yield Upload(files=[*files, *_input()])


def _ssh(command: Command) -> Iterator[Upload]:
    options = ssh_options(command)[1]
    yield Upload(options.operands, [] if options.has("-n", "-N") else _input())


def _file_session(command: Command) -> Iterator[Upload]:
    """Yield an upload of the files named in the `put` lines of an sftp or ftp script."""
    script = "\n".join((*command.stdin, *Options(command.args, "-e -c").values("-e", "-c")))
    lines = (line.split() for line in script.replace(";", "\n").splitlines())
    puts = (words[1:] for words in lines if words[:1] in (["put"], ["mput"]))
    names = (next((word for word in words if word[0] != "-"), "") for words in puts)
    yield Upload(files=[Word(name) for name in names if name])


def _copied_out(operands: Sequence[Word]) -> Iterator[Upload]:
    if len(operands) > 1 and (host_of_path(operands[-1]) is not None or operands[-1].startswith(UNKNOWN)):
        yield Upload(files=[name for name in operands[:-1] if host_of_path(name) is None])


def _copier(command: Command) -> Iterator[Upload]:
    options = Options(command.args, COPIERS[command.program])
    if not options.has("-n", "--dry-run", "--list-only"):
        yield from _copied_out(options.operands)


def _bucket(command: Command) -> Iterator[Upload]:
    options = Options(command.args, f"{_BUCKET_VALUED} --body")
    if options.has("--dryrun", "--dry-run"):
        return
    if "put-object" in options.operands:
        yield Upload(files=options.values("--body"))
    for at, word in enumerate(options.operands[:3]):
        if word in ("cp", "mv", "sync", "rsync", "put", "copy", "copyto", "move", "moveto", "scp"):
            yield from _copied_out(options.operands[at + 1 :])
        elif word in ("rcat", "pipe"):
            yield Upload(files=_input())


def _azure(command: Command) -> Iterator[Upload]:
    yield from _http(command)
    if command.args[0] == "storage" and not {"upload", "upload-batch"}.isdisjoint(command.args):
        yield Upload(files=Options(command.args, " ".join(_AZURE_FILES)).values(*_AZURE_FILES))


def _forge(command: Command) -> Iterator[Upload]:
    yield from _http(command)
    options = Options(command.args, f"{' '.join(_FORGE_FILES)} -b --body -n --notes -d --desc -f --filename -t --title")
    topic, action, *rest = (*options.operands, Word(""), Word(""))
    names = [name for name in rest if name]
    if topic in ("gist", "snippet") and action in ("create", "new", "edit"):
        yield Upload(files=names or _input())
    elif topic in ("issue", "pr", "mr", "release") and action in ("create", "comment", "edit", "review", "upload"):
        assets = names[1:] if topic == "release" else []
        yield Upload(options.values("-b", "--body", "-n", "--notes"), [*options.values(*_FORGE_FILES), *assets])


def _mail(command: Command) -> Iterator[Upload]:
    attachments = Options(command.args, "-a -A --attach -s").values("-a", "-A", "--attach")
    yield Upload(command.args, [*(Word(name.removeprefix("@")) for name in attachments), *_input()])


def _sharer(command: Command) -> Iterator[Upload]:
    yield Upload(files=[*Options(command.args).operands, *_input()])


_SENDERS: dict[str, Callable[[Command], Iterator[Upload]]] = {
    **dict.fromkeys(HTTP_CLIENTS, _http),
    **dict.fromkeys((*NETCATS, *LOOKUPS, "telnet", "openssl", "websocat", "wscat"), _stream),
    **dict.fromkeys(COPIERS, _copier),
    **dict.fromkeys(MAILERS, _mail),
    **dict.fromkeys(("sftp", "ftp", "lftp", "tftp"), _file_session),
    **dict.fromkeys(("aws", "gsutil", "gcloud", "rclone", "s3cmd", "s5cmd", "azcopy"), _bucket),
    **dict.fromkeys(SHARERS, _sharer),
    **dict.fromkeys(("gh", "glab"), _forge),
    "az": _azure,
    "socat": _socat,
    "ssh": _ssh,
}
SENDERS = tuple(_SENDERS)
