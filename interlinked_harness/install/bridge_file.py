"""Manages the script that we put into an agent that has plugins and no hooks.

The script's first line tells whether it is still as we wrote it.
"""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path

from interlinked_harness.agents.provider import Installed, Provider
from interlinked_harness.hook.launcher import hook_command
from interlinked_harness.install.hook_file import HookFile
from interlinked_harness.install.older_hooks import OLDER_BRIDGE

_SOURCES = Path(__file__).with_name("bridges")
_HEADING = "// Written by `interlinked enable`, which leaves it alone once you change it. sha256:"


def bridge_for(provider: Provider) -> str:
    """Assemble an agent's bridge. It is one file, since an agent loads each file in the folder as a plugin."""
    transport = re.sub(r"^export ", "", (_SOURCES / "transport.js").read_text(), flags=re.M)
    own = (_SOURCES / f"{provider.name}.js").read_text().partition('"./transport.js";\n')[2]
    return _with_heading(transport + own)


class BridgeFile(HookFile):
    _text: str

    def installed(self) -> list[Installed]:
        if _HEADING not in self._text:
            return []
        return [Installed(self.path, event, hook_command(self.provider, event)) for event in self.provider.events()]

    def warnings(self) -> list[str]:
        if not self._text or _HEADING in self._text:
            return []
        return [f"{self.name} is not our file, so it is kept, and {self.provider.title} is not hooked. Move it away."]

    def remarks(self) -> list[str]:
        if self._text.startswith(OLDER_BRIDGE):
            return [f"{self.name} runs the TypeScript Interlinked CLI, so both tools check each call. Delete it."]
        if _HEADING in self._text and not self._is_as_written:
            return [f"{self.name} has been changed, so it is kept. To get ours, delete it and run: interlinked enable"]
        if self._is_as_written and self._plain != bridge_for(self.provider):
            return [f"{self.name} is from another release. Run: interlinked enable"]
        return []

    def keep_only(self, events: Collection[str]) -> None:
        wanted = bridge_for(self.provider) if events else ""
        if (self._is_as_written or not self._text) and self._plain != wanted:
            self._text = wanted

    def drop_older_hooks(self) -> None:
        self.had_older_hooks = self._plain.startswith(OLDER_BRIDGE)
        if self.had_older_hooks:
            self._text = ""

    def _read(self) -> None:
        self._text = self._original

    def _content(self) -> str:
        return self._text

    @property
    def _plain(self) -> str:
        """The text without the byte order mark and line endings that git or an editor may give any file."""
        return self._text.removeprefix("\ufeff").replace("\r\n", "\n")

    @property
    def _is_as_written(self) -> bool:
        return self._plain == _with_heading(self._plain.partition("\n")[2])


def _with_heading(body: str) -> str:
    return f"{_HEADING}{hashlib.sha256(body.encode()).hexdigest()[:16]}\n{body}"
