"""Every built-in rule, by category. Among rules of equal action, the earlier one is named."""

from interlinked_harness.guard.rules import file_deletion, git_history, git_workspace, process_killing, secret_writes

CATEGORIES = {
    "file-deletion": file_deletion.RULES,
    "git-operations": (*git_workspace.RULES, *git_history.RULES),
    "process-killing": process_killing.RULES,
    "secrets": secret_writes.RULES,
}
RULES = tuple(rule for rules in CATEGORIES.values() for rule in rules)
