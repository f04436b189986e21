import json

import pytest

from interlinked_harness.agents.cursor_settings import why_ignored


def with_hook(**fields):
    return json.dumps({"version": 1, "hooks": {"stop": [{"command": "true"} | fields]}})


LOADED = [
    with_hook(),
    f"// https://example.com\r\n/* mine */ {with_hook()}\r\n",
    with_hook(command="true https://example.com").replace("//", r"/\/"),
    with_hook(command="ls src/*.ts"),
    with_hook(command="ls src/**/a"),
    with_hook(command="ls src/**/a").replace("/*", r"/\u002a"),
    with_hook(matcher="*", timeout=0.5, loop_limit=None, failClosed=True),
    with_hook(matcher="(?<tool>Shell|Write)"),
    with_hook(type="prompt", prompt="Is it safe?"),
]
IGNORED = {
    with_hook(command="true https://example.com"): "such as a URL",
    with_hook(command="ls src/*.ts") + " /* mine */": "such as a glob",
    with_hook(command="ls src/*.ts").replace("}]", '}, {"command": "ls */a"}]'): "such as a glob",
    "\ufeff" + with_hook(): "byte-order mark",
    with_hook().replace("}]", "},]"): "trailing comma",
    with_hook().replace('"version": 1', '"version": "1"'): '"version"',
    with_hook().replace("stop", "Stop"): '"Stop" is not an event that Cursor knows',
    with_hook(command=None): 'no "command"',
    with_hook(type="http"): '"type"',
    with_hook(type="prompt", prompt=" "): '"prompt"',
    with_hook(matcher="*.ts"): '"matcher"',
    with_hook(matcher="(?i)shell"): '"matcher"',
    with_hook(timeout="10"): '"timeout"',
    with_hook(loop_limit=0): '"loop_limit"',
    with_hook(failClosed="true"): '"failClosed"',
}


@pytest.mark.parametrize("text", LOADED)
def test_a_file_that_cursor_loads(text):
    assert why_ignored(text) == ""


@pytest.mark.parametrize(("text", "cause"), IGNORED.items())
def test_a_file_that_cursor_ignores(text, cause):
    assert cause in why_ignored(text)
