"""Which checks the config has on, and which files each covers. This is answered without importing any check."""

from collections.abc import Iterator

from msgspec import structs

from interlinked_harness.checks.extra_advice import ALL_ADVICE, EXTRA_ADVICE, WHY_OFF
from interlinked_harness.checks.index import INDEX, Coverage
from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.config.schema import CheckSettings, Settings
from interlinked_harness.core.project.listing import NEVER_THE_PROJECTS_OWN

_latest: tuple[Settings, list[Coverage]] | None = None


def active_coverage(settings: Settings) -> list[Coverage]:
    """Return which files each enabled check covers, with the user's config applied."""
    global _latest  # noqa: PLW0603 - Settings cannot be hashed, and a process has one at a time
    latest = _latest
    if latest is None or latest[0] is not settings:
        latest = _latest = settings, list(_active(settings))
    return latest[1]


def ids_covering(path: str, tree: str, settings: Settings) -> list[str]:
    if not is_checked(path, tree, settings):
        return []
    name = path[len(tree) + 1 :]
    return [check.id for check in active_coverage(settings) if check.covers(name)]


def may_be_config(path: str, settings: Settings) -> bool:
    return any(check.may_be_configured_by(path) for check in active_coverage(settings))


def is_checked(path: str, tree: str, settings: Settings) -> bool:
    name = path[len(tree) + 1 :]
    return NEVER_THE_PROJECTS_OWN.isdisjoint(name.split("/")) and not matches_any(settings.skip_paths, name)


def why_off(check: Coverage, settings: Settings) -> str:
    """Why the config has this check off, or empty if it is on."""
    structural = settings.structural_checks
    if check.uses_graph and not (structural.enabled and getattr(structural, check.id, True)):
        return "structural_checks switches it off"
    enabled = settings.quality_checks.get(check.id, CheckSettings()).enabled
    if enabled is None and not check.on_by_default:
        return f"it is opt-in: set quality_checks.{check.id}.enabled"
    if is_off_as_extra_advice(check.id, settings):
        return WHY_OFF
    return f"quality_checks.{check.id}.enabled is false" if enabled is False else ""


def switches(settings: Settings) -> dict[str, bool]:
    """The inline and structural checks that the config turns on or off, by id."""
    structural, wants_all = settings.structural_checks, settings.advice == "all"
    keys = {name: value for name, value in structs.asdict(structural).items() if isinstance(value, bool | None)}
    extra = {name: bool(keys.get(name) or wants_all) for name in EXTRA_ADVICE}
    extra["test_first"] |= structural.test_first_mode != "nudge"
    chosen = {name: each.enabled for name, each in settings.quality_checks.items() if each.enabled is not None}
    off = [name for name, value in keys.items() if value is False or not structural.enabled]
    return {ALL_ADVICE: wants_all} | extra | chosen | dict.fromkeys((*settings.disabled_rules, *off), False)


def is_off_as_extra_advice(check: str, settings: Settings) -> bool:
    """Tell whether a check is off only because `advice` is not "all"."""
    if check not in EXTRA_ADVICE:
        return False
    with_all_advice = structs.replace(settings, advice="all")
    return switches(with_all_advice)[check] and not switches(settings)[check]


def _active(settings: Settings) -> Iterator[Coverage]:
    own = {name: Coverage(name) for name, each in settings.quality_checks.items() if each.command}
    built_in = {check.id: check for check in INDEX.checks}
    for check in (own | built_in).values():
        if not why_off(check, settings):
            yield _tuned(check, settings.quality_checks.get(check.id, CheckSettings()))


def _tuned(check: Coverage, chosen: CheckSettings) -> Coverage:
    if chosen.command:  # it replaces a built-in check of that name, and keeps only the file types
        check = Coverage(check.id, check.file_types)
    if chosen.file_types is not None:
        check = structs.replace(check, file_types=chosen.file_types)
    if chosen.skip_test_files is not None:
        check = structs.replace(check, skips_tests=chosen.skip_test_files)
    return check
