#!/bin/sh
# Written by `interlinked enable`. It gives a new linked worktree the hooks that guard coding agents.
# Changes to this file are overwritten. Put a hook of your own in its place, and `enable` will leave that alone.
[ -f .git ] && [ -x @PYTHON@ ] || exit 0
read -r _ folder <.git
if [ -f "$folder/@HOOK_LIST@" ]; then
    lost=
    while read -r name; do
        [ -e "$name" ] || lost=$name
    done <"$folder/@HOOK_LIST@"
    [ -n "$lost" ] || exit 0
fi
INTERLINKED_STATE_DIR=@STATE@ @COMMAND@ "$PWD" </dev/null >&2
exit 0
