"""`interlinked harness scale`."""

import click
import msgspec

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.core.config.editing import set_values
from interlinked_harness.core.config.layers import BadConfig
from interlinked_harness.core.config.schema import PoolSettings
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project import git
from interlinked_harness.core.text import printable
from interlinked_harness.hook import daemon
from interlinked_harness.install.ignores import ignore_own_folder
from interlinked_harness.pipeline.stages import POOLS, configured_pools

_KEYS = PoolSettings.__struct_fields__


def _parse_setting(text: str) -> tuple[tuple[str, ...], int]:
    """Parse `POOL[.KEY]=NUMBER` into the path of its config key and the number."""
    name, _, value = text.lower().partition("=")
    pool, _, key = name.strip().replace("-", "_").partition(".")
    key, pools = key or "size", [each.name for each in POOLS]
    if pool not in pools or key not in _KEYS:
        raise click.UsageError(
            printable(f"{text}: the pools are {', '.join(pools)}, and their keys {', '.join(_KEYS)}")
        )
    try:
        msgspec.convert({key: int(value)}, PoolSettings)
    except ValueError as error:
        why = (
            str(error).partition(" - at")[0]
            if isinstance(error, msgspec.ValidationError)
            else "it needs a whole number"
        )
        raise click.UsageError(printable(f"{text}: {why}")) from error
    return ("workers", pool, key), int(value)


@click.command(epilog="Example: interlinked harness scale quality=3 structural.max_rss_mb=800")
@click.argument("settings", metavar="[POOL[.KEY]=NUMBER]...", nargs=-1)
@json_option
def scale(settings: tuple[str, ...], as_json: bool) -> None:
    """Change the settings of the daemon's worker pools, or with no arguments, show them.

    KEY is size (the default), queue_limit, max_rss_mb or idle_timeout_ms. A change takes effect at once, and is saved
    in .interlinked/guard-rules.local.json.
    """
    project, values = current_project(), dict(map(_parse_setting, settings))
    if values:
        if project.personal_file.exists() and git.may_be_tracked(project.personal_file):
            raise click.ClickException(f"git tracks {project.personal_file}, so pools cannot be set there. Untrack it.")
        project.make_folder()
        try:
            set_values(project.personal_file, values)
        except BadConfig as error:
            raise click.ClickException(printable(f"{project.personal_file}: {error}")) from error
        ignore_own_folder(project)
        daemon.probe(project)  # it reads its config anew for any request
    pools = {
        each.name: {key: getattr(each, key) for key in _KEYS}
        for each in configured_pools(ConfigSource(project).load().settings)
    }
    rows = [["Pool", *_KEYS], *([name, *map(str, pool.values())] for name, pool in pools.items())]
    show(as_json, {"pools": pools}, (f"{name:<12}" + "".join(f"{cell:>17}" for cell in cells) for name, *cells in rows))
