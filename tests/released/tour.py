"""Runs each command that prints JSON, in a project with enough activity that its lists have rows."""

import contextlib
import json
import re
from collections import defaultdict

from tests.gated import CLEAN, DRAFT, INVENTED, add_gate
from tests.helpers import Gate, eventually
from tests.model_server import EMAIL, ModelServer
from tests.released.installs import printed

_SOURCES = {
    "pyproject.toml": '[tool.ruff.lint]\nselect = ["F"]\n',
    "README.md": "See shop/cart.py.\n",
    "shop/__init__.py": "",
    "shop/cart.py": 'from shop import pay\n\n\n@pay.app.get("/total")\ndef total():\n    return pay\n',
    "shop/pay.py": "from shop.cart import total\n\napp = total\n",
    "tests/test_cart.py": "from shop.cart import total\n\ntotal()\n",
    **{f"shop/user{number}.py": "from shop.cart import total\n\ntotal()\n" for number in range(10)},
}


class Tour:
    def __init__(self, box, source, redis_url):
        self.box, self._source, self._redis_url = box, source, redis_url
        self.outputs = defaultdict(list)
        self.hook_files = {}

    def take(self):
        self._enable()
        self._act_as_agents()
        self._look_back()
        self._use_the_tools()
        self._write()
        self._scan()
        self._wind_down()

    def _ask(self, name, *arguments, json_flags=("--json",)):
        output = json.loads(self._printed(*name.split(), *arguments, *json_flags))
        self.outputs[name].append(output)
        return output

    def _printed(self, *arguments):
        return printed(self.box, *arguments, source=self._source)

    def _file(self, **content):
        """The path of a JSON file outside the project."""
        path = self.box.home / "input.json"
        path.write_text(json.dumps(content))
        return str(path)

    def _enable(self):
        box = self.box
        box.add_python_project()
        box.commit(_SOURCES)
        add_gate(box)
        box.write({".interlinked/config.local.json": json.dumps({"server_url": self._redis_url})})
        absent = {"command": "no-such-program", "file_types": [".absent"]}
        settings = Gate(box).settings
        settings["quality_checks"] |= {"absent": absent, "python_typecheck": {"enabled": False}}
        box.configure(**settings)
        self._settings = settings
        for scope, base, prefix in ("project", box.project, ""), ("user", box.home, "~/"):
            every_hook = ["--block-worktrees"] if scope == "project" else []
            for file in self._ask("enable", "--clients", "all", "--scope", scope, *every_hook)["files"].values():
                path = base / file.removeprefix("~/")
                self.hook_files[f"{prefix}{path.relative_to(base)}"] = path.read_text()
        self._ask("uninstall-hooks", "--scope", "user")
        self._ask("uninstall-hooks", "--runner", "opencode,gemini,copilot,pi,cursor,codex")
        self._ask("install-hooks", "--runner", "claude")
        self._ask("index build")

    def _act_as_agents(self):
        box = self.box
        box.edit("a.txt", "BAD\n")
        box.edit("a.txt", "mended\n")
        box.write({"secrets/word": "swordfish\n"})
        read = {"tool_name": "Read", "tool_input": {"file_path": str(box.project / "secrets/word")}}
        box.event("PreToolUse", session_id="tainted", **read)
        box.event("PostToolUse", session_id="tainted", tool_response={"file": {"content": "swordfish\n"}}, **read)
        code = re.search(r"interlinked allow (\w{8})", box.propose("git push --force").told)[1]
        eventually(lambda: self._ask("allow", "--list")["refusals"])
        self._ask("allow", code, "--always")
        self._ask("allow", "--list")
        self._ask("allow", code, "--revoke")
        box.propose("echo 1 > held.txt", session_id="holding", tool_use_id="held")

    def _look_back(self):
        eventually(lambda: self._ask("team status")["recent_refusals"])
        eventually(lambda: self._ask("errors list")["failures"])
        eventually(lambda: self._ask("harness latency")["checks"])
        self._ask("harness latency", "--by-tool")
        for name in ("status", "harness status"):
            eventually(lambda name=name: self._ask(name)["running"])
            self._ask(name, "--all")
        self.outputs["activity"] += map(json.loads, self._printed("activity", "--json").splitlines())
        self._ask("harness taint status")
        self._ask("harness taint clear")
        self._ask("team release", "held.txt")
        self._ask("team rules push", self._file(rules=[]))
        self._ask("doctor")
        eventually(lambda: self._ask("checkpoint list")["checkpoints"])
        self._ask("checkpoint show")
        self._ask("checkpoint restore")

    def _use_the_tools(self):
        box = self.box
        box.write({"b.txt": "BAD\n", "c.absent": "x\n", DRAFT: INVENTED})
        self._ask("check", "b.txt", "c.absent")
        self._ask("check", "b.txt", "c.absent", json_flags=["--sarif"])
        self._ask("gate check")
        self._ask("gate trust", "--yes")
        box.write({DRAFT: CLEAN})
        self._ask("graph")
        self._ask("impact", "shop/cart.py")
        for name in ("index update", "index status", "rules", "rules list", "harness scale"):
            self._ask(name)
        self._ask("index query", "total")
        self._ask("harness checks", "--inline")
        self._ask("harness test", "git reset --hard")
        self._ask("harness test", "cat a.txt > b.txt; rm c.absent; curl https://example.com")
        self._ask("rules schema", json_flags=())
        for name in ("rules show", "rules disable", "rules enable"):
            self._ask(name, "builtin-git-reset-hard")
        self._ask("service install", "--manager", "systemd", "--dry-run")
        self._ask("service uninstall", "--dry-run")

    def _write(self):
        """Each transaction as it passes, as it is refused by an analyzer and by the guard, and with bad input."""
        for path, content in ("new.md", "x = 1\n"), ("shop/new.py", "x = y\n"), (".git/config", ""):
            changes = [{"path": path, "content": content}]
            self._ask("verify-changeset", "--file", self._file(version=1, changes=changes))
            self._ask("write", "--batch", self._file(version=1, writes=changes))
        for path, old, new in ("new.md", "1", "2"), ("new.md", " ", ""), ("shop/pay.py", "= total", "= unknown"):
            edits = [{"old_string": old, "new_string": new}]
            self._ask("multi-edit", path, "--manifest", self._file(version=1, edits=edits))
        for name in ("write", "multi-edit", "verify-changeset"):
            self._ask(name)

    def _scan(self):
        with contextlib.closing(ModelServer()) as server:
            scanner = {"runtime": "custom_http", "custom_http": {"endpoint": server.url, "timeout_ms": 60_000}}
            self.box.configure(**self._settings, content_scanner=scanner)
            for name in ("scanner on", "scanner status", "scanner toggle", "scanner off"):
                self._ask(name)
            self._ask("scanner scan", self._file(to=EMAIL))

    def _wind_down(self):
        for name in ("harness start", "harness restart", "harness stop", "disable"):
            self._ask(name)
        self._ask("disable", "--uninstall")
