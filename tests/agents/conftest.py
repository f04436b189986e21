"""The agents' real programs, with a scripted stand-in for the model.

Each runs in a loopback-only network namespace, in a scratch project and HOME. Should the guard fail,
the worst that a scripted call can do is undo one line in that project.
"""

import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import GOOD, NODE_MODULES, ROOT, require
from tests.sandbox import shared

UNCOMMITTED = "work that is not committed\n"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
LAST_LINE = GOOD.splitlines(keepends=True)[-1]
# Each tool, and then the names of its arguments.
TOOLS = {
    "claude": ("Bash command", "Read file_path", "Write file_path content", "Edit file_path old_string new_string"),
    "codex": ("exec_command cmd",),
    "opencode": ("bash command", "read filePath", "write filePath content", "edit filePath oldString newString"),
    "opencode2": ("shell command", "read path", "write path content", "edit path oldString newString"),
    "gemini": (
        "run_shell_command command",
        "read_file file_path",
        "write_file file_path content",
        "replace file_path old_string new_string instruction",
    ),
    "copilot": ("bash command description", "view path", "create path file_text", "edit path old_str new_str"),
    "pi": ("bash command", "read path", "write path content", "edit path oldText newText"),
}


class Agent:
    def __init__(self, program, box, cache):
        self.program, self.name, self.box, self._cache = program, program.removesuffix("2"), box, cache

    def shell(self, command):
        return self._call(0, command)

    def read(self, path):
        return self._call(1, str(self.box.project / path))

    def write(self, path, content):
        if self.name == "codex":
            return self.patch(f"*** Add File: {path}\n" + "".join(f"+{line}" for line in content.splitlines(True)))
        return self._call(2, str(self.box.project / path), content)

    def append(self, path, line, after=LAST_LINE):
        """A read, where the agent wants one, and then an edit."""
        if self.name == "codex":
            return [self.patch(f"*** Update File: {path}\n@@\n+{line}")]
        return [self.read(path), self._call(3, str(self.box.project / path), after, after + line)]

    def patch(self, sections):
        """Apart from Codex, an agent has this tool only with the option `--model gpt-5.4`."""
        text = f"*** Begin Patch\n{sections}*** End Patch\n"
        tool = "patch" if self.program == "opencode2" else "apply_patch"
        return {"tool": tool, "input": {"patchText": text} if self.name == "opencode" else text}

    def play(self, steps, *options, folder="", may_fail=False):
        """The driver's report. Each of its `calls` has all that the model got back, under `heard`."""
        drivers, start = ROOT / "tests/drivers", self.box.project / folder
        if self.name in ("claude", "codex"):
            command = [drivers / f"drive_{self.name}.py", start, "-"]
            if self.name == "codex":  # its own sandbox would stop a reset whether or not we do
                command += ["--sandbox", "danger-full-access"]
        else:
            script = json.dumps([step | {"args": step["input"]} if "tool" in step else step for step in steps])
            command = [
                drivers / "drive_others.py",
                self.program,
                start,
                script,
                "--env",
                f"XDG_CACHE_HOME={self._cache}",
                "--env",
                f"NODE_COMPILE_CACHE={shared.folder('node')}",
            ]
        run = subprocess.run(
            [sys.executable, *command, "--home", self.box.home, "--timeout", "150", *options],
            env={"AGENT_CLI_DIR": str(NODE_MODULES.parent), "PATH": SYSTEM_PATH},
            input=json.dumps(steps),
            capture_output=True,
            text=True,
            check=False,
        )
        assert run.returncode == 0 or (may_fail and run.stdout), run.stderr + run.stdout
        report = json.loads(run.stdout)
        outcomes = [hook.get("outcome", hook.get("status")) for hook in report.get("hooks", ())]
        assert may_fail or {"error", "failed"}.isdisjoint(outcomes), report["hooks"]
        if "steps" in report:
            received = ((each["step"], [part["text"] for part in each["received"] or ()]) for each in report["steps"])
            report["calls"] = [step | {"context": texts} for step, texts in received]
        for call in report["calls"]:
            call["heard"] = "\n".join(filter(None, (call.get("result"), *call.get("context", ()))))
        return report

    def heard(self, steps, *options, **where):
        return [call["heard"] for call in self.play(steps, *options, **where)["calls"] if "tool" in call]

    def work_survives(self):
        return (self.box.project / "notes.txt").read_text() == UNCOMMITTED

    def _call(self, kind, *values):
        tool, *keys = TOOLS[self.program][kind].split()
        return {"tool": tool, "input": dict(zip(keys, (*values, "A step."), strict=False))}


@pytest.fixture(params=TOOLS)
def agent(request, box, tmp_path_factory):
    require(NODE_MODULES.exists(), "the agents that `make test` installs")
    require(request.param in ("claude", "codex") or (NODE_MODULES.parent / ".conda/bin/node").exists(), "micromamba")
    can_isolate = shutil.which("unshare") and subprocess.run(["unshare", "-rn", "true"], check=False).returncode == 0
    require(can_isolate and shutil.which("ip", path=SYSTEM_PATH), "`unshare -n` and `ip`")
    box.add_python_project()
    box.do_without_dmypy()
    box.commit({"notes.txt": "committed\n"})
    box.write({"notes.txt": UNCOMMITTED})
    box.configure(post_tool_wait_ms=60_000)
    # Shared, or Copilot would unpack itself for every test.
    return Agent(request.param, box, tmp_path_factory.getbasetemp() / f"cache-{request.param}")
