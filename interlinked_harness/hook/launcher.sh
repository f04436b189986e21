#!/bin/sh
# Written by `interlinked enable`. It takes a hook event: --runner NAME --event NAME
# Where there is a native relay, agents run that, and it comes here only if no daemon has answered.
python=@PYTHON@
relay=@RELAY@
export INTERLINKED_STATE_DIR=@STATE@ INTERLINKED_LAUNCHER="$0"
runner=$2
# The key under which this agent's payload names a tool, and the variable that holds its session's folder.
case $runner in
@AGENTS@
esac
if [ -x "$python" ] && [ -s "$relay" ] && [ -z "${INTERLINKED_BROKEN-}" ]; then
    set -- "$@" --folder-variable "$folder_variable"
    # Imported, not run as a script, so that Python uses its cached bytecode.
    exec "$python" -IS -c 'import sys; sys.path.append(sys.argv.pop(1)); import relay; sys.path.pop(); relay.main()' \
        "${relay%/*}" "$@"
fi

# The install is broken, and Python may be gone. Reading and repairing pass; every other call is refused.
PATH=/usr/bin:/bin:$PATH
# Calls that may pass are short, and the shell is slow on long text.
payload=$(head -c 8192)
[ "$(wc -c)" -eq 0 ] || payload=

# Sets $value to the rest of the payload from the key's value on. A key that stands twice could be a
# tool's own argument posing as the agent's, so it gives nothing.
after_key() {
    value=
    case $payload in
    *"\"$1\""*"\"$1\""*) ;;
    *"\"$1\":"*) value=${payload#*"\"$1\":"} value=${value# } ;;
    esac
}

is_read_tool() {
    after_key "$tool_key"
    case $runner:$value in
    @READ_TOOLS@) return 0 ;;
    esac
    return 1
}

is_repair() {
    after_key "$tool_key"
    case $value in @SHELL_TOOLS@) after_key command ;; *) return 1 ;; esac
    case $value in
    @REPAIR_COMMANDS@) return 0 ;;
    esac
    return 1
}

say() { [ -z "$1" ] || printf '%s\n' "$1"; }

unless_harmless() {
    if is_read_tool || is_repair; then say "$1"; else say "$2"; fi
}

if [ -e @PAUSE_FILE@ ]; then
    case $runner:$4 in
    @WHILE_PAUSED@
    esac
    exit 0
fi
case $runner:$4 in
@WHILE_BROKEN@
*:WorktreeCreate)
    printf '%s\n' @MESSAGE@ >&2
    exit 1
    ;;
esac
exit 0
