"""Rules for what only an inline program can show.

The deletes that we can follow in one are judged by their target, like any other.
"""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.rule import Rule, construct
from interlinked_harness.shell.inline.constructs import UNREAD_DELETE

CATEGORY = "inline-scripts"
RULES = (
    Rule(
        id="builtin-inline-script-destruct",
        aliases=("builtin-bash-c-destruct",),
        action=Action.BLOCK,
        severity="high",
        when=(construct(UNREAD_DELETE),),
        reason="This script contains a recursive delete, and it could not be parsed to find out what it deletes.",
        instead="Check its quotes and brackets, or use a plain command such as `rm -rf dist`.",
        matches=(
            "python2 -c 'import shutil; print \"bye\"; shutil.rmtree(target)'",
            "node -e 'fs.rmSync(target, {recursive: true}'",
        ),
        ignores=(
            "python2 -c 'print \"hello\"'",
            "python3 -c 'import shutil; shutil.rmtree(\"dist\")'",
            "python3 -c 'print(\"shutil.rmtree(src)\")'",
            "bash -c 'rm -rf dist'",
        ),
    ),
)
