"""`interlinked doctor`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
from rich.text import Text

from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.diagnosis.doctor import examine
from interlinked_harness.cli.diagnosis.items import Health, Item, Repair
from interlinked_harness.cli.lifecycle import ensure_running, ensure_stopped
from interlinked_harness.cli.screen import BAD, GOOD, WARNING, draw, hanging, plain
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import damage
from interlinked_harness.install.moving_credentials import move_credentials
from interlinked_harness.install.restoring import restore
from interlinked_harness.timeline import health

_STYLES = {Health.PASS: GOOD, Health.WARN: WARNING, Health.FAIL: BAD}
_DONE = {
    Repair.SET_STORE_ASIDE: "set the damaged store aside",
    Repair.MEND_TIMELINE: "took the damaged part out of the timeline",
    Repair.MOVE_CREDENTIALS: "moved the team server's credentials out of the project",
    Repair.RESTORE: "put back the hooks and their launcher",
    Repair.RESTART: "restarted the daemon",
}


@click.command(epilog="Example: interlinked doctor --fix")
@click.option(
    "--fix",
    is_flag=True,
    help="Make the repairs that are needed: reinstall hooks, restart the daemon, set damaged storage aside, "
    "and move the team server's credentials out of the project.",
)
@json_option
def doctor(fix: bool, as_json: bool) -> None:
    """Test the setup, and say how to fix what is wrong.

    It sends a test call through each hook, as the agent would. It also checks that each agent trusts the hooks, and
    checks the config, the project's tools, the daemon and the stored data. Exits 1 if any test fails.
    """
    project = current_project()
    tree = Path(current_tree(project))
    items = examine(project, tree)
    repairs = [each for each in Repair if fix and any(item.repair is each for item in items)]
    fixed = [_carry_out(each, project, tree) for each in repairs]
    items = examine(project, tree) if repairs else items
    is_well = all(each.health is not Health.FAIL for each in items)
    if as_json:
        rows = [{"name": e.name, "status": e.health, "detail": e.detail, "fix": e.fix or None} for e in items]
        show(True, {"ok": is_well, "items": rows, "fixed": fixed}, ())
    else:
        draw(_lines(items, fixed))
    if not is_well:
        raise SystemExit(1)


def _carry_out(repair: Repair, project: Project, tree: Path) -> str:
    """Make one repair, and return a line that says what was done or why it failed."""
    try:
        match repair:
            case Repair.SET_STORE_ASIDE:
                damage.set_aside(project, damage.inode_of(project))
            case Repair.MEND_TIMELINE:
                health.mend(project)
            case Repair.MOVE_CREDENTIALS:
                move_credentials(project)
            case Repair.RESTORE:
                restore(project, tree)
            case Repair.RESTART:
                ensure_stopped(project)
                ensure_running(project)
    except (Refused, OSError, click.ClickException) as error:
        return f"a repair failed: {error}"
    return _DONE[repair]


def _lines(items: list[Item], fixed: list[str]) -> Iterator[Text]:
    yield from (hanging(plain("Fix:  "), each) for each in fixed)
    width = max(len(each.name) for each in items) + 2
    for item in items:
        yield hanging(plain(f"{item.health.upper()}  ", _STYLES[item.health]) + item.name.ljust(width), item.detail)
        if item.fix:
            yield hanging(plain(" " * (6 + width) + "Fix: "), item.fix)
    counts = Counter(each.health for each in items)
    yield plain(f"\n{counts[Health.PASS]} pass, {counts[Health.WARN]} warn, {counts[Health.FAIL]} fail.")
    if any(each.repair for each in items) and not fixed:
        yield plain("`interlinked doctor --fix` can repair some of this.")
