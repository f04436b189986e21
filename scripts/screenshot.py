"""Draws docs/status.svg from the real status of a scratch project. Its commands are only text for the guard."""

import io
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

from scripts.sandbox import Sandbox

_PICTURE = Path(__file__).parents[1] / "docs/status.svg"
# rich's own would load a font from the network.
_SVG = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, monospace }} {styles}</style>
<defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g></svg>
"""


def main(box: Sandbox) -> None:
    box.add_python_project()
    box.configure(post_tool_wait_ms=60_000)
    box.run("enable", "--clients", "claude,codex").check_returncode()
    for number in range(6):
        box.edit("shop/cart.py", f"count: int = {number}\n", session_id="7f3a91c0")
        box.propose("pytest -q", session_id="c04be112")
    box.propose("git push --force origin main", session_id="7f3a91c0")
    box.propose("pytest -q tests/test_cart.py", session_id="7f3a91c0")
    time.sleep(2)
    box.env |= {"FORCE_COLOR": "1", "TERM": "xterm"}
    console = Console(file=io.StringIO(), record=True, width=80)
    console.print(Text.from_ansi(box.run("status").stdout.rstrip().replace(str(box.home), "~")))
    _PICTURE.write_text(console.export_svg(title="interlinked status", code_format=_SVG))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder), "shop").stopping() as sandbox:
        main(sandbox)
