#!/bin/sh
# Written by `interlinked enable`. Agents run it for every hook event: --runner NAME --event NAME
python=@PYTHON@
relay=@RELAY@
export INTERLINKED_STATE_DIR=@STATE@ INTERLINKED_LAUNCHER="$0"
if [ -x "$python" ] && [ -s "$relay" ] && [ -z "${INTERLINKED_BROKEN-}" ]; then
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
    after_key tool_name
    case $1:$value in
    @READ_TOOLS@) return 0 ;;
    esac
    return 1
}

is_repair() {
    after_key tool_name
    case $value in '"Bash"'*) after_key command ;; *) return 1 ;; esac
    case $value in
    @REPAIR_COMMANDS@) return 0 ;;
    esac
    return 1
}

if [ -e @PAUSE_FILE@ ]; then
    [ "$4" != SessionStart ] || printf '%s\n' @PAUSED_NOTICE@
    exit 0
fi
case $4 in
PreToolUse) is_read_tool "$2" || is_repair || printf '%s\n' @DENY_TOOL@ ;;
PermissionRequest) is_read_tool "$2" || is_repair || printf '%s\n' @DENY_PERMISSION@ ;;
PostToolUse) is_read_tool "$2" || is_repair || printf '%s\n' @NOT_CHECKED@ ;;
SessionStart | Stop) printf '%s\n' @NOTICE@ ;;
WorktreeCreate)
    printf '%s\n' @MESSAGE@ >&2
    exit 1
    ;;
esac
exit 0
