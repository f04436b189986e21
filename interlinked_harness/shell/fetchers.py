"""Programs that write a local file with what they fetch, decrypt or unpack."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from interlinked_harness.core.effects import Command, Write
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_Fetcher = Callable[[Command], Iterator[Write]]


def _last_operand(*subcommands: str, valued: str = "", default: str = "", sources: int = 0) -> _Fetcher:
    """For `program SUBCOMMAND… [SOURCE…] FILE`."""

    def writes(command: Command) -> Iterator[Write]:
        options = Options(command.args, valued)
        if tuple(options.operands[: len(subcommands)]) == subcommands and not options.has("--dryrun", "--no-file"):
            name = next(reversed(options.operands[len(subcommands) + sources :]), default)
            if name and name != "-" and ":" not in name:
                if sources and (name.endswith("/") or name == "."):  # into a folder, under the source's name
                    name = f"{name.rstrip('/')}/{options.operands[-2].rpartition(':')[2].rpartition('/')[2]}"
                yield Write(absolute(name, command.cwd))

    return writes


def _option(*names: str) -> _Fetcher:
    def writes(command: Command) -> Iterator[Write]:
        words = [piece for arg in command.args for piece in arg.split("=", 1)]
        files = (value for name, value in pairwise(words) if name in names and value != "-")
        return (Write(absolute(each, command.cwd)) for each in files)

    return writes


def _decompressor(command: Command) -> Iterator[Write]:
    """Without `-f` these refuse to write over a file."""
    options = Options(command.args)
    unpacks = "un" in command.program or options.has("-d", "--decompress")
    if unpacks and options.has("-f", "--force") and not options.has("-c", "--stdout"):
        yield from (Write(absolute(name.rpartition(".")[0], command.cwd)) for name in options.operands if "." in name)


FETCHERS: dict[str, _Fetcher] = {
    **dict.fromkeys(("vercel", "vc"), _last_operand("env", "pull", valued="--environment -t", default=".env.local")),
    **dict.fromkeys(("docker", "podman", "kubectl"), _last_operand("cp", valued="-c -n --namespace", sources=1)),
    **dict.fromkeys(("gzip", "gunzip", "xz", "unxz", "bzip2", "bunzip2", "zstd", "unzstd"), _decompressor),
    **dict.fromkeys(("gpg", "age", "base64"), _option("-o", "--output")),
    "dotenv-vault": _last_operand("pull", default=".env", sources=1),
    "doppler": _last_operand("secrets", "download", valued="--format -p --project -c --config"),
    "scp": _last_operand(valued="-i -P -o -F -J -l -c", sources=1),
    "aws": _last_operand("s3", "cp", valued="--profile --region --acl --content-type --exclude --include", sources=1),
    "gsutil": _last_operand("cp", sources=1),
    "op": _option("-o", "--out-file"),
    "sops": _option("--output"),
    "openssl": _option("-out"),
}
