"""Where the programs and packages for one folder of a project are installed."""

import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from interlinked_harness.checks.environments import python, yarn
from interlinked_harness.checks.environments.shell import Shell
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.project.locations import Project

_LOCAL_BINS = (".venv/bin", "venv/bin", "node_modules/.bin")
_ACTIVATION = ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")


@dataclass(frozen=True)
class Installation:
    """Each part is looked for when it is first needed, since most checks run no program."""

    project: Project
    tree: Path
    folder: Path
    shell: Shell

    @cached_property
    def python(self) -> python.PythonEnvironment | None:
        return python.find(self._folders, self.shell)

    @cached_property
    def yarn_manifest(self) -> Path | None:
        return yarn.manifest_in(folders_up(self.folder, self.tree))

    @cached_property
    def yarn_programs(self) -> Path | None:
        if self.yarn_manifest is None:
            return None
        return yarn.program_folder(self.yarn_manifest, self.folder, self.project.caches, self._outer_path)

    @cached_property
    def program_folders(self) -> tuple[Path, ...]:
        """The folders that have the project's own programs, in the order in which they are searched."""
        found = [self.yarn_programs] if self.yarn_programs else []
        found += (each / name for each in self._folders for name in _LOCAL_BINS if os.path.isdir(each / name))
        if self.python and self.python.prefix / "bin" not in found:
            # Ahead of a .venv that the project does not use, but behind its node_modules: conda also installs `tsc`.
            found.sort(key=lambda each: each.name == "bin")
            found.insert(sum(each.name != "bin" for each in found), self.python.prefix / "bin")
        return tuple(found)

    @property
    def search_path(self) -> str:
        return os.pathsep.join((*map(str, self.program_folders), self._outer_path))

    def find(self, program: str) -> str | None:
        return shutil.which(program, path=self.search_path)

    def variables(self) -> dict[str, str]:
        """Return our own variables, with the project's environment active in place of any that we were started in."""
        variables = {name: value for name, value in os.environ.items() if name not in _ACTIVATION}
        if self.python:
            variables |= self.python.variables
        return variables | {"PATH": self.search_path}

    @cached_property
    def _folders(self) -> tuple[Path, ...]:
        """Nearest first, and then the same in the main checkout: a linked worktree often has nothing installed."""
        own = [each for each in folders_up(self.folder, self.tree) if each.is_relative_to(self.tree)]
        in_main = [self.project.root / each.relative_to(self.tree) for each in own]
        return tuple(dict.fromkeys((*own, *in_main, self.project.root)))

    @cached_property
    def _outer_path(self) -> str:
        """The agent's PATH, and then our own. A relative entry would name another folder for each tool."""
        paths = (self.shell.get("PATH", ""), os.environ.get("PATH", os.defpath))
        entries = (entry for path in paths for entry in path.split(os.pathsep))
        return os.pathsep.join(dict.fromkeys(filter(os.path.isabs, entries)))
