"""The report's web page, read in a real browser at the width of a phone."""

import json
import shutil
import subprocess

from tests.helpers import NODE_MODULES, ROOT, require
from tests.sessions import PROJECT, TOTAL_FAILS, break_total, ran, replace
from tests.timelines import run, script, shell

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def test_the_page_shows_the_session_and_keeps_everything_in_it_text(box):
    chromium = shutil.which("chromium")
    require(chromium and NODE_MODULES.exists(), "Chromium, and the Playwright that `make test` installs")
    box.commit(PROJECT)
    break_total(box.enable())
    ran(box, "pytest", TOTAL_FAILS, 1)
    replace(box, "tests/test_cart.py", "== 42", "is not None")
    name = "<img src=x onerror=alert(3)>.py"
    content = f"def page():\n    return '{MARKUP}{'x' * 400}'\nkey = '{TOKEN}'\n"
    shell(box, f"./generate '{MARKUP}'", lambda: box.write({name: content}))
    script(box, {".env": "COLOUR=private-mauve\n"})
    ran(box, "pytest", "3 passed in 0.01s")
    file = box.home / "report.html"
    run(box, "report", "--html", str(file))

    command = ["node", ROOT / "tests/drivers/read_page.mjs", chromium, file]
    page = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (page["requests"], page["problems"]) == ([file.as_uri()], [])
    assert {"img", "script"}.isdisjoint(page["tags"])
    for expected in ("Not verified", "1 assertion loosened", f"./generate '{MARKUP}'", f"return '{MARKUP}", name):
        assert expected in page["text"]
    assert [each.partition(": ")[2] for each in page["marks"]] == ["1 failed, 2 passed", "3 passed"]
    assert {"def", "return"} <= set(page["keywords"])
    assert "interlinked undo 1" in page["openedByKeyboard"]
    assert "result -= price" in page["openedByKeyboard"]
    assert (page["overflow"], page["deadLinks"]) == (0, 0)
    assert page["background"]["light"] != page["background"]["dark"]
    assert min(page["contrast"].values()) >= 4.5
    assert TOKEN not in file.read_text()
    assert "private-mauve" not in file.read_text()
