"""Finds the commands whose output would reach the model, and how much of it the filters on the way let through."""

import re
from enum import IntEnum

from interlinked_harness.core.effects import Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.files import SHORTEST_CREDENTIAL
from interlinked_harness.core.secrets.names import names_a_secret
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.exposure import PASS_ON, hides_values, inputs_of, printing_commands
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.readers import AWK_OPTIONS, AWKS, GREPS, READERS


class Shown(IntEnum):
    NOTHING = 0  # no value: only names, a count or a few characters
    PLAIN_SETTINGS = 1  # only the lines or fields that a harmless name picks out
    EVERYTHING = 2


_LONGEST_SCRIPT = 500
_NAME = lazy_regex(r"[A-Za-z_]\w*+")
# Searching the environment for one of these words, with nothing more to the name, finds credentials.
_FINDS_SECRETS = lazy_regex(
    r"(?i)_?(?:keys?|pass|pwd?|api|cred\w*|sec|tok|private|url|uri|db|pg|database|postgres\w*|mysql|mongo\w*|redis|aws"
    r"|aws_access|azure|arm|gcp|google|gemini|openai|anthropic|claude|openrouter|stripe|github|gh|gitlab|npm|hf|slack"
    r"|twilio|sendgrid|smtp|supabase|firebase|cloudflare|cf|vercel|sentry|datadog|dd|vault|tf_var|sk|ghp)_?"
)
# The last step of a query that yields facts about a secret, and not the secret.
_HARMLESS_FIELD = lazy_regex(
    r"(?i)keys(?:_unsorted)?|length|type|kind|metadata|labels|annotations|namespace|\w*names?|user|login|email|host|port"
    r"|crt|arn|id|\w*(?:key|version|account|client)_?id|versions?|tags|status|enabled|attributes|tenant|subscription"
    r"|expir\w*|created\w*|updated\w*|creationTimestamp|last\w*date|description|region|server|context|serverurl"
)
_BRANCHES = lazy_regex(r",|\}\s*\{|\\\(")
_QUERY_SYNTAX = lazy_regex(r"""select\([^()]*\)|\[\?[^]]*\]|\{"[^"]*"\}|\b(?:range|end|sort|join|map|unique)\b|@\w+""")
_MASKS = lazy_regex(r"(?i)\*\*\*|xxx|redacted|hidden|masked|<set>|\.\.\.[/|#]|…|\.\*@|\[\^[^]]{0,6}@[^]]{0,6}\]")
_DROPS_AFTER_A_NAME = lazy_regex(r"s([/|#])[:=] ?\.[*+]\$?\1")


def shown_of(command: Command, situation: Situation) -> Shown:
    return shown_outputs(situation).get(command, Shown.NOTHING)


def shown_outputs(situation: Situation) -> dict[Command, Shown]:
    return situation.derived(_follow_back)


def _follow_back(situation: Situation) -> dict[Command, Shown]:
    shown: dict[Command, Shown] = {}
    pending = [(command, Shown.EVERYTHING) for command in printing_commands(situation.effects)]
    while pending:
        command, amount = pending.pop()
        if amount <= shown.get(command, Shown.NOTHING):
            continue
        shown[command] = amount
        sources = [source for word in inputs_of(command) for source in word.sources]
        situation.pace.spend(1 + len(sources))
        if sources:
            passed = min(amount, let_through(command))
            pending += ((source, passed) for source in sources)
    return shown


def let_through(command: Command) -> Shown:
    """How much of its input a command prints. A program that is no filter is taken to use its input."""
    program, args = command.program, command.args
    if program in ("jq", "yq"):
        operands = Options(args, READERS[program].valued).operands
        return picked_by(next((each for each in operands if each not in ("e", "eval")), "."))
    if program not in PASS_ON:
        only_decodes = (program == "python" and "json.tool" in args) or (program == "openssl" and "-d" in args)
        return Shown.EVERYTHING if only_decodes else Shown.NOTHING
    if hides_values(command) or _keeps_a_harmless_part(command):
        return Shown.NOTHING
    if program in GREPS:
        return _found_by_search(command)
    return Shown.EVERYTHING


def picked_by(query: str) -> Shown:
    """How much a query in jq, JMESPath or JSONPath picks out of a document that holds secrets."""
    query = _QUERY_SYNTAX.sub("", query[:_LONGEST_SCRIPT])
    if re.search(r"\b(?:has|length|keys)\([^()]*\)\s*$", query):
        return Shown.NOTHING
    most = Shown.NOTHING
    for names in filter(None, map(_NAME.findall, _BRANCHES.split(query))):
        last = names[-1]
        if _HARMLESS_FIELD.fullmatch(last) or ("metadata" in names and "annotations" not in names):
            continue
        if last == "key" and "to_entries" in names:
            continue
        most = max(most, Shown.PLAIN_SETTINGS if last.isupper() and not names_a_secret(last) else Shown.EVERYTHING)
    return most if _NAME.search(query) else Shown.EVERYTHING


def _found_by_search(grep: Command) -> Shown:
    options = Options(grep.args, READERS[grep.program].valued)
    pattern = "|".join(options.values("-e", "--regexp") or options.operands[:1])[:_LONGEST_SCRIPT]
    if options.has("-v", "--invert-match"):
        # Leaving out the lines that name secrets is the usual way to look at the rest.
        return Shown.PLAIN_SETTINGS if re.search(r"(?i)secret|token", pattern) else Shown.EVERYTHING
    names = _NAME.findall(re.sub(r"\[[^]]*\]|\\[a-zA-Z]", " ", pattern))
    seeks_secrets = any(names_a_secret(name) or _FINDS_SECRETS.fullmatch(name) for name in names)
    if seeks_secrets or not names or options.has("-A", "-B", "-C"):
        return Shown.NOTHING if options.has("-o") and re.fullmatch(r"[\w|^]+=?", pattern) else Shown.EVERYTHING
    return Shown.NOTHING if all(map(_HARMLESS_FIELD.fullmatch, names)) else Shown.PLAIN_SETTINGS


def _keeps_a_harmless_part(command: Command) -> bool:
    """Whether a filter leaves only a few characters, a masked value, a name, or the host in a URL."""
    program = command.program
    if program in ("head", "tail"):
        return _is_short(Options(command.args, "-c -n --bytes").value("-c", "--bytes"))
    if program == "cut":
        options = Options(command.args, READERS["cut"].valued)
        field = (options.value("-d"), options.value("-f"))
        # The second part of a JSON web token holds its claims, which are of no use without the signature.
        is_harmless_field = field in ((":", "1"), ("@", "2"), ("@", "2-"), (".", "2"))
        return is_harmless_field or _is_short((options.value("-c", "-b", "--characters") or "").partition("-")[2])
    if program in ("sed", "gsed"):
        scripts = [arg[:_LONGEST_SCRIPT] for arg in command.args]
        return any(_MASKS.search(each) or _DROPS_AFTER_A_NAME.search(each) for each in scripts)
    if program in AWKS:
        options = Options(command.args, AWK_OPTIONS)
        printed = "".join(options.operands[:1])[:_LONGEST_SCRIPT].partition("print")[2]
        fields = set(re.findall(r"\$\w+", re.sub(r"length\([^()]*\)|substr\(\$\d, ?[01], ?\d\)", "", printed)))
        return ("length" in printed or "substr" in printed or options.value("-F") == ":") and fields <= {"$1"}
    return program == "printf" and bool(command.args) and bool(re.match(r"-v$|[^%]*%\.\ds[^%]*$", command.args[0]))


def _is_short(count: str | None) -> bool:
    return count is not None and count.isdecimal() and int(count[:9]) < SHORTEST_CREDENTIAL
