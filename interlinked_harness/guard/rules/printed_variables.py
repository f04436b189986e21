"""Showing the model a secret variable, or the whole environment."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Command, Effects
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.names import names_a_secret
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.leaks import PROCESS_ENVIRONMENT, dumps_environment
from interlinked_harness.guard.printing import Shown, let_through, shown_outputs
from interlinked_harness.guard.rule import Rule, whole_call
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.readers import READERS, files_read_by

_LISTERS = ("env", "printenv", "export", "declare", "typeset", "set")
_INTERPRETERS = ("python", "node", "bun", "deno", "ruby", "perl", "php")
_LONGEST_PROGRAM = 2_000
# A print statement that is given the environment, or one variable of it, just as it is.
_PRINTS_VARIABLE = lazy_regex(
    r"""(?:\b(?:p?print|console\.\w{3,5}|puts|pp?|echo|say|print_r|var_dump)\b)[( ]*+"""
    r"""(?:f?(?:"[^"{\n]{0,60}|'[^'{\n]{0,60}|`[^`{\n]{0,60})(?:\{|["'] ?[,+] ?))?"""
    r"""(?:(?:dict|json\.dumps|JSON\.stringify)\(){0,2}"""
    r"""(?:os\.environ(?:\.get)?|(?:os\.)?getenv|(?:process|Bun)\.env|Deno\.env\.(?:get|toObject)|\$?_?ENV)"""
    r"""(?:\(\)|\.to_h|[.\[({]?["']?(\w++)["']?(?:, ?["'][^"'\n]{0,30}["'])?[\]})]?+)? ?(?:[);},]|\|\||\?\?|$)""",
)
_PRINTS_EACH_VARIABLE = lazy_regex(
    r"for \w++, ?(\w++) in (?:sorted\()?os\.environ\.items\(\)\)?:\s{0,20}print\([^()\n]{0,60}\b\1[)}]"
)


def _shown_secret(effects: Effects, situation: Situation) -> str | None:
    for command, amount in shown_outputs(situation).items():
        if name := next(filter(names_a_secret, _variables_printed(command)), None):
            return f"the value of {name}"
        if amount is Shown.EVERYTHING and _lists_environment(command):
            return f"{command.text} (shows the values of variables, credentials among them)"
    return None


def _variables_printed(command: Command) -> list[str]:
    if command.program in ("printenv", "declare", "typeset"):
        return [*Options(command.args).operands]
    if command.program == "launchctl" and command.args[:1] == ("getenv",):
        return [*command.args[1:]]
    return _printed_by_code(command)


def _printed_by_code(command: Command) -> list[str]:
    """The variables that an inline program prints. An empty name stands for all of them."""
    if command.program not in _INTERPRETERS:
        return []
    text = "\n".join(each[:_LONGEST_PROGRAM] for each in (*command.args[1:8], *command.stdin[:8]))
    if command.args[:1] in (("-p",), ("--print",), ("-pe",)):
        text = f"print {text}"  # node prints the value of the expression
    return [""] if _PRINTS_EACH_VARIABLE.search(text) else _PRINTS_VARIABLE.findall(text)


def _lists_environment(command: Command) -> bool:
    program, args = command.program, command.args
    if program in _LISTERS:
        return dumps_environment(command) and not {"--help", "--version"} & set(args) and not _starts_afresh(command)
    if program in _INTERPRETERS:
        return "" in _printed_by_code(command)
    if program in ("get-childitem", "gci", "dir"):  # PowerShell
        return any(arg.lower() == "env:" for arg in args)
    if program == "ps":
        return bool(args) and (args[0] == "-E" or (args[0].isalpha() and "e" in args[0]))
    if program == "jq" and args[-1:] in (("env",), ("$ENV",)):
        return True
    if program in READERS and any(arg.endswith("/environ") for arg in args):
        is_read = any(PROCESS_ENVIRONMENT.fullmatch(name) for name in files_read_by(command))
        return is_read and let_through(command) is Shown.EVERYTHING
    return False


def _starts_afresh(command: Command) -> bool:
    """Whether the command runs in a new container or under `env -i`, where it has only the variables it is given."""
    for outer in command.lineage():
        if outer.program == "env" and outer.args[:1] in (("-i",), ("-",)):
            return True
        if outer.program in ("docker", "podman") and outer.args[:1] == ("run",):
            return not any(arg.startswith("--env-file") for arg in outer.args)
    return False


CATEGORY = "information-flow"
RULES = (
    Rule(
        id="builtin-print-secret-variable",
        action=Action.BLOCK,
        severity="high",
        when=(whole_call(_shown_secret),),
        reason="This would put the value of a secret variable into the conversation, which leaves this machine.",
        instead='See whether it is set with `echo "${API_TOKEN:+set}"`, list the names with `env | cut -d= -f1`, or '
        'hand it to the program that needs it: `curl -H "Authorization: Bearer $API_TOKEN" https://api.example.com`.',
        matches=(
            "echo $STRIPE_SECRET_KEY",
            'echo "key: ${OPENAI_API_KEY:-unset}"',
            'copy=$DB_PASSWORD; printf "%s" "$copy" | base64',
            'for name in HOME NPM_TOKEN; do echo "$name=${!name}"; done',
            "cat <<EOF\n$GITHUB_TOKEN\nEOF",
            "printenv AWS_SECRET_ACCESS_KEY",
            "declare -p API_TOKEN",
            "env | sort",
            "export -p | grep -iE 'path|secret'",
            "env | grep ^AWS_",
            "docker exec web printenv",
            "strings /proc/1/environ",
            "pwsh -c 'Get-ChildItem Env:'",
            "node -p process.env.API_KEY",
            "python3 -c 'import os; print(dict(os.environ))'",
        ),
        ignores=(
            '[ -n "$API_TOKEN" ] && echo "set, ${#API_TOKEN} characters, begins ${API_TOKEN:0:4}"',
            "echo '$API_TOKEN' $PATH $SSH_AUTH_SOCK $TOKEN_FILE $CACHE_KEY $MAX_TOKENS $PWD",
            "API_TOKEN=dummy; echo $API_TOKEN",
            'echo "$NPM_TOKEN" | docker login --password-stdin -u me',
            'echo "$API_TOKEN" | sha256sum; printenv API_TOKEN | wc -c; printenv API_TOKEN > /dev/null',
            "echo $DATABASE_URL | sed 's/:[^:@]*@/:***@/'; echo ${DATABASE_URL##*@}",
            "env | grep -i proxy; env | grep AWS_REGION; env | grep -c TOKEN",
            "env | grep -i token | sed 's/=.*//'",
            'env | while read -r line; do echo "${line%%=*}"; done',
            "docker run --rm alpine env",
            "node -e 'console.log(process.env.API_KEY ? 1 : 0, process.env.HOME)'",
            "python3 -c 'import os; print(os.environ.get(\"API_KEY\") is None, sorted(os.environ))'",
        ),
    ),
)
