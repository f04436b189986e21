"""What `doctor` says of credentials in the project, and of local files that a package would take along."""

from collections.abc import Iterator

from interlinked_harness.cli.diagnosis.items import Health, Item, Repair
from interlinked_harness.core.project import manifest
from interlinked_harness.core.project.locations import Project, credentials_file
from interlinked_harness.install import packing
from interlinked_harness.install.moving_credentials import find_exposed


def credential_items(project: Project) -> Iterator[Item]:
    home = credentials_file()
    for exposed in find_exposed(project):
        name = exposed.file.relative_to(project.root)
        kind = "password" if exposed.has_password else "token"
        detail = f"{name} holds the team server's {kind}, so a copy of the project would have it too."
        if exposed.can_move:
            fix = f"interlinked doctor --fix moves it to {home}"
            yield Item("credentials", Health.WARN, detail, fix, Repair.MOVE_CREDENTIALS)
        elif exposed.is_tracked:
            fix = f"git tracks that file, so remove the {kind} and change it; each developer puts the new one in {home}"
            yield Item("credentials", Health.WARN, detail, fix)
        else:
            yield Item("credentials", Health.WARN, detail, f"move it to {home}, under the URL of its server")
    if home.exists() and home.stat().st_mode & 0o077:
        yield Item("credentials", Health.WARN, f"Other accounts may read {home}.", f"chmod 600 {home}")


def packing_items(project: Project) -> Iterator[Item]:
    record = manifest.load(project)
    if record is None:
        return
    stale = []
    for file, lines in packing.gaps(project.root, packing.local_files(record)):
        name = str(file.relative_to(project.root))
        if lines:
            detail = "A package of this project could include this machine's files."
            yield Item("packages", Health.WARN, detail, f"add to {name}: {' '.join(lines)}")
        else:
            stale.append(name)
    if stale:
        detail = (
            f"These ignore files keep local files out of packages, but are missing or out of date: {', '.join(stale)}."
        )
        yield Item("packages", Health.WARN, detail, "interlinked enable", Repair.RESTORE)
