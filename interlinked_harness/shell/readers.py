"""Work out which of a program's operands are files that it reads, as opposed to patterns or scripts."""

from msgspec import Struct

from interlinked_harness.core.effects import Command, Read, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute, pattern_of

GREPS = ("grep", "egrep", "fgrep", "zgrep", "ggrep", "rg")
AWKS = ("awk", "gawk", "mawk", "nawk")
AWK_OPTIONS = "-F -v -f -e -i -l --field-separator --assign --file --source --include"

_AWK_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*=")
_NAME_AND_VALUE = ("--arg", "--argjson", "--slurpfile", "--rawfile")


class _Reader(Struct, frozen=True):
    valued: str = ""
    script_options: tuple[str, ...] = ()  # without one of these, the first operand is the pattern or script
    most_files: int | None = None  # the next operand is the output


_GREP = _Reader(
    "-e -f -m -A -B -C -d -D --regexp --file --max-count --include --exclude --exclude-dir --context --after-context "
    "--before-context",
    ("-e", "-f", "--regexp", "--file"),
)
READERS = {
    **dict.fromkeys(("cat", "zcat", "less", "more", "wc", "file", "rev", "cmp", "comm", "view"), _Reader()),
    **dict.fromkeys(("head", "tail"), _Reader("-n -c --lines --bytes --pid")),
    **dict.fromkeys(("bat", "batcat"), _Reader("-l -r -H --language --line-range --style --theme --paging")),
    **dict.fromkeys(("base64", "base32", "fold", "fmt", "pr"), _Reader("-w -o --wrap --width")),
    **dict.fromkeys(("hexdump", "hd"), _Reader("-e -f -n -s")),
    **dict.fromkeys(("diff", "sdiff", "colordiff"), _Reader("-U -C -I -x -X -W --label --exclude")),
    **dict.fromkeys(GREPS, _GREP),
    **dict.fromkeys(("ag", "ack"), _Reader("-A -B -C -G -m --ignore --match", ("--match",))),
    **dict.fromkeys(("sed", "gsed"), _Reader("-e -f -l --expression --file", ("-e", "-f", "--expression", "--file"))),
    **dict.fromkeys(AWKS, _Reader(AWK_OPTIONS, ("-f", "-e", "--file", "--source"))),
    "rg": _Reader(
        f"{_GREP.valued} -g -t -T -r -j -M -E --glob --iglob --type --type-not --replace --sort --color --max-depth",
        (*_GREP.script_options, "--files"),
    ),
    "jq": _Reader("-L --indent", ("--from-file",)),
    "yq": _Reader("-o -p -I --output-format --input-format --indent"),
    "stat": _Reader("-c --format --printf"),
    "nl": _Reader("-b -n -s -w -v -i"),
    "tac": _Reader("-s --separator"),
    "strings": _Reader("-n -t -e --bytes"),
    "xxd": _Reader("-c -g -l -s -o", most_files=1),
    "od": _Reader("-A -j -N -t"),
    "cut": _Reader("-b -c -d -f --delimiter --fields --characters"),
    "sort": _Reader("-k -t -o -S -T --key --output --field-separator"),
    "uniq": _Reader("-f -s -w", most_files=1),
    "paste": _Reader("-d --delimiters"),
    "column": _Reader("-s -c -o -N"),
    "expand": _Reader("-t"),
    "shuf": _Reader("-n -i -o"),
    "iconv": _Reader("-f -t -o"),
}


def reads_of(command: Command) -> list[Read]:
    return [
        Read(
            absolute(name, command.cwd),
            pattern_of(name, command.cwd),
            command,
            is_partial=command.program != "cat",
        )
        for name in files_read_by(command)
        if name and name != "-"
    ]


def files_read_by(command: Command) -> list[Word]:
    if command.program == "dd":
        return [Word(arg[3:]) for arg in command.args if arg.startswith("if=")]
    reader = READERS.get(command.program)
    if reader is None:
        return []
    options = Options(_without_variables(command) if command.program == "jq" else command.args, reader.valued)
    has_script_operand = reader.script_options and not options.has(*reader.script_options)
    names = options.operands[1 if has_script_operand else 0 :][: reader.most_files]
    return [name for name in names if not _AWK_ASSIGNMENT.match(name)] if command.program in AWKS else names


def _without_variables(jq: Command) -> list[Word]:
    args = jq.args
    skipped = {at + step for at, arg in enumerate(args) if arg in _NAME_AND_VALUE for step in range(3)}
    return [arg for at, arg in enumerate(args) if at not in skipped]
