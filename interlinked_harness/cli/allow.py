"""`interlinked allow`."""

import time

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.core.store.store import Store
from interlinked_harness.guard import approvals
from interlinked_harness.guard.approvals import Refusal, Scope
from interlinked_harness.guard.refusals import line_of
from interlinked_harness.hook.daemon import wait_until

_STORED_WITHIN_S = 2.0
_LISTED = 50
_LASTS: dict[Scope, str] = {"once": "once", "session": "for the rest of that session", "always": "always"}


@click.command(epilog="Example: interlinked allow 3fa91c07")
@click.argument("code", required=False)
@click.option("--session", is_flag=True, help="Allow the call for the rest of the agent session that made it.")
@click.option("--always", is_flag=True, help="Allow the call in this project from now on.")
@click.option("--revoke", is_flag=True, help="Withdraw the approval that has this CODE.")
@click.option("--list", "lists", is_flag=True, help="List the latest refusals, and the approvals that still apply.")
@json_option
def allow(code: str | None, session: bool, always: bool, revoke: bool, lists: bool, as_json: bool) -> None:
    """Allow a call that the guard refused.

    CODE is shown in the refusal, and by --list. The approval covers only that exact call, and by default it can be used
    once. Afterwards, tell the agent to make the call again.
    """
    if session + always + revoke + lists > 1 or (code is None) != lists:
        raise click.UsageError("give CODE with at most one of --session, --always and --revoke, or give --list")
    store = Store(current_project())
    if code is None:
        _list(store, as_json)
        return
    code = code.strip().lower()
    if revoke:
        if not code.isalnum() or not store.write(approvals.revoke, code):
            raise click.ClickException(f"no approval in force has the code {code!a}; see: interlinked allow --list")
        show(as_json, {"code": code, "revoked": True}, [f"Took back {code}."])
        return
    scope: Scope = "always" if always else "session" if session else "once"
    # The daemon stores a refusal just after it has replied, and a script can get here first.
    wait_until(lambda: not code.isalnum() or store.read(approvals.knows, code), _STORED_WITHIN_S)
    approval = code.isalnum() and store.write(approvals.approve, code, scope, time.time())
    if not approval:
        raise click.ClickException(f"no refusal in this project has the code {code!a}; see: interlinked allow --list")
    lines = (f"Allowed {_LASTS[scope]}:", line_of(approval.refusal), "Tell the agent to make the same call again.")
    show(as_json, {**_fields(approval.refusal), "scope": scope}, lines)


def _list(store: Store, as_json: bool) -> None:
    refusals, standing = store.read(approvals.latest_refusals, _LISTED), store.read(approvals.standing)
    lines = ["Refused, newest first:", *map(line_of, refusals)] if refusals else ["Nothing has been refused lately."]
    for scope, lasts in _LASTS.items():
        allowed = [line_of(each.refusal) for each in standing if each.scope == scope]
        lines += [f"Allowed {lasts}:", *allowed] if allowed else []
    result = {
        "refusals": [_fields(each) for each in refusals],
        "approvals": [{**_fields(each.refusal), "scope": each.scope} for each in standing],
    }
    show(as_json, result, lines)


def _fields(refusal: Refusal) -> dict[str, str]:
    return {"code": refusal.code, "rule_id": refusal.rule_id, "call": refusal.subject}
