#!/usr/bin/env python3
"""Run the real Codex CLI against a scripted stand-in model, on loopback only.

    npm install --prefix DIR @openai/codex
    AGENT_CLI_DIR=DIR drive_codex.py PROJECT steps.json [options]

steps.json is a list; "{project}" in it becomes the project's absolute path:
    {"tool": "exec_command", "input": {"cmd": "echo hi"}}           object input: a function call
    {"tool": "apply_patch", "input": "*** Begin Patch\\n..."}        string input: a freeform call
    {"tool": "exec", "input": "text(await tools.exec_command({cmd: 'echo hi'}))"}   code mode (see --model)
        optional keys: "namespace", "answer": "allow"|"deny" (to an approval prompt),
        "interrupt_after": SECONDS (the user cancels the turn)
    {"tool": "write_stdin", "input": {"session_id": "{session}", "chars": "ls\\n"}}    newest running shell
    {"parallel": [call, call]}                                      several calls in one reply
    {"tool": "spawn_agent", "namespace": "...", "input": {"message": "{subagent}"}, "subagent": [steps]}
    {"text": "finished"}                                            the model ends its turn
    {"user": "/compact"}                                            the next user message

Prints one JSON object. "calls" has, per tool call, what the model got back:
"result", "context" (any other new message, such as hook context), "prompted"
(the approval prompt, if the user was asked) and "seconds". "hooks" has each hook
run as the CLI reported it, "discovered" the hooks found, "notices" the warnings.
Hooks come from PROJECT/.codex/hooks.json; they are trusted in the scratch HOME
unless --trust says otherwise. The scratch HOME's config.toml is rewritten on each
run unless --keep-config is given. Needs `unshare` and `ip`.
Entries of "calls" without a "tool" hold the long text that opens a turn (SessionStart
context is there); hide them with: jq '.calls[] | select(.tool)'
"""

import itertools
import json
import re
import tempfile
import threading
from pathlib import Path

import drive_common as common

CONFIG = """\
check_for_update_on_startup = false
{extra}
[analytics]
enabled = false
[feedback]
enabled = false
[features]
plugins = false
apps = false
"""


def text_of(value):
    if isinstance(value, list):
        return "\n".join(part.get("text") or part.get("encrypted_content") or f"<{part.get('type')}>" for part in value)
    return value if isinstance(value, str) else json.dumps(value)


def model(script):
    numbers = itertools.count(1)

    def answer(path, body):
        items = [i for i in body["input"] if i.get("type") != "additional_tools"]
        made = ("function_call", "custom_tool_call")
        last = max(
            (n for n, i in enumerate(items) if i.get("type") in made or i.get("role") == "assistant"), default=-1
        )
        results, context = {}, []
        for item in items[last + 1 :]:
            if "call_id" in item:
                results[item["call_id"]] = {"result": text_of(item.get("output", item))}
            else:
                context.append(f"[{item.get('role', item.get('type'))}] {text_of(item.get('content', item))}")
        with script.lock:
            child = "x-openai-subagent" in body.get("client_metadata", {})
            agent = script.whose(json.dumps([i for i in items if "call_id" not in i])) if child else "main"
            script.feedback(agent, results, context)
            reply = script.next_reply(agent)
        number = next(numbers)
        shells = re.findall(r"session ID (\d+)", json.dumps(items))
        if isinstance(reply, str):
            output = [
                {
                    "type": "message",
                    "id": f"msg_{number}",
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": reply}],
                }
            ]
        else:
            output = [
                {"call_id": c["id"], "name": c["tool"], **{k: c[k] for k in ["namespace"] if k in c}}
                | (
                    {"type": "custom_tool_call", "input": c["input"]}
                    if isinstance(c["input"], str)
                    else {
                        "type": "function_call",
                        "arguments": json.dumps(c["input"]).replace('"{session}"', shells[-1] if shells else "0"),
                    }
                )
                for c in reply
            ]
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        return [
            {"type": "response.created", "response": {"id": f"resp_{number}"}},
            *({"type": "response.output_item.done", "item": item} for item in output),
            {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
        ]

    return answer


class AppServer:
    """JSON-RPC with `codex app-server`, playing the user."""

    def __init__(self, cli, script, args):
        self.cli, self.script, self.args = cli, script, args
        self.ids, self.hooks, self.notices = itertools.count(1), [], []

    def call(self, method, **params):
        number = next(self.ids)
        self.cli.send({"id": number, "method": method, "params": params})
        reply = self.until(lambda m: m.get("id") == number and "method" not in m)
        if "result" not in reply:
            raise RuntimeError(f"{method}: {reply}")
        return reply["result"]

    def until(self, wanted):
        for message in self.cli:
            method, params = message.get("method", ""), message.get("params", {})
            if method and "id" in message:
                call = self.script.find(params.get("itemId")) or self.script.report[-1]
                call["prompted"] = {"method": method, **{k: params.get(k) for k in ("command", "reason")}}
                allow = call.get("answer", self.args.answer) == "allow"
                key = "action" if "elicitation" in method else "decision"
                self.cli.send({"id": message["id"], "result": {key: "accept" if allow else "decline"}})
            elif method == "hook/completed":
                self.hooks.append(
                    {k: params["run"].get(k) for k in ("eventName", "status", "statusMessage", "entries")}
                )
            elif method in ("warning", "configWarning", "error"):
                self.notices.append(params)
            elif method == "item/started" and (delay := self.script.find(params["item"]["id"]).get("interrupt_after")):
                stop = {
                    "id": "stop",
                    "method": "turn/interrupt",
                    "params": {k: params[k] for k in ("threadId", "turnId")},
                }
                threading.Timer(delay, self.cli.send, [stop]).start()
            if wanted(message):
                return message
        return {}

    def discover(self):
        self.call("initialize", clientInfo={"name": "driver", "version": "1"}, capabilities={"experimentalApi": True})
        self.cli.send({"method": "initialized"})
        found = self.call("hooks/list", cwds=[str(self.args.project)])["data"][0]
        self.notices += found["warnings"] + found["errors"]
        if self.args.trust == "all" and found["hooks"]:
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in found["hooks"]}
            self.call(
                "config/batchWrite",
                reloadUserConfig=True,
                edits=[{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}],
            )
            found = self.call("hooks/list", cwds=[str(self.args.project)])["data"][0]
        return [{k: hook[k] for k in ("key", "currentHash", "trustStatus", "timeoutSec")} for hook in found["hooks"]]

    def converse(self):
        thread = self.call(
            "thread/start", cwd=str(self.args.project), approvalPolicy=self.args.approval, sandbox=self.args.sandbox
        )["thread"]["id"]
        text = self.args.prompt
        while text is not None and not self.cli.timed_out:
            if text == "/compact":
                self.call("thread/compact/start", threadId=thread)
            else:
                self.call("turn/start", threadId=thread, input=[{"type": "text", "text": text}])
            self.until(lambda m: m.get("method") == "turn/completed" and m["params"]["threadId"] == thread)
            text = self.script.next_user_message()


def main():
    parser = common.base_parser(__doc__)
    parser.add_argument("--prompt", default="Run the scripted steps.")
    parser.add_argument("--model", default="gpt-5.5", help="gpt-5.5 gets direct tools; newer models get code mode")
    parser.add_argument(
        "--trust",
        choices=["all", "project", "none"],
        default="all",
        help="trust the project and its hooks, the project only, or nothing",
    )
    parser.add_argument("--approval", default="on-request", choices=["untrusted", "on-request", "never"])
    parser.add_argument(
        "--sandbox", default="workspace-write", choices=["read-only", "workspace-write", "danger-full-access"]
    )
    parser.add_argument("--config", default="", help="extra TOML for the scratch config.toml")
    parser.add_argument("--keep-config", action="store_true", help="use the config.toml already in --home")
    parser.add_argument("--exec", action="store_true", help="run the turn with `codex exec`: one turn, no prompts")
    args = parser.parse_args()
    common.enter_loopback_namespace()
    codex = common.find_cli("node_modules/@openai/codex-*/vendor/*/bin/codex")
    script = common.Script(common.load_script(args))
    with tempfile.TemporaryDirectory(prefix="drive-", ignore_cleanup_errors=True) as scratch:
        env = {"STANDIN_KEY": "dummy"} | common.scratch_env(args, scratch)
        config = Path(env["HOME"], ".codex", "config.toml")
        config.parent.mkdir(exist_ok=True)
        if not args.keep_config:
            root = next((p for p in (args.project, *args.project.parents) if (p / ".git").exists()), args.project)
            if (root / ".git").is_file():  # a person who trusts the main checkout is not asked about its worktrees
                root = (root / ".git").read_text().removeprefix("gitdir: ").partition("/.git/worktrees/")[0]
            trust = f'[projects.{json.dumps(str(root))}]\ntrust_level = "trusted"\n' if args.trust != "none" else ""
            config.write_text(CONFIG.format(extra=args.config) + trust)
        provider = (
            f'{{name="standin", base_url="{common.serve(args, model(script))}/v1", '
            'wire_api="responses", env_key="STANDIN_KEY", request_max_retries=0, stream_max_retries=0}'
        )
        options = [
            "-c",
            f"model_providers.standin={provider}",
            "-c",
            "model_provider=standin",
            "-c",
            f"model={args.model}",
        ]
        cli = common.Agent(
            args, [codex, "app-server", *options, *([] if args.exec else args.cli_arg)], env, not args.exec
        )
        server = AppServer(cli, script, args)
        try:
            discovered = server.discover()
            if args.exec:
                cli.close()
                cli = common.Agent(
                    args, [codex, "exec", "--json", "-s", args.sandbox, *options, *args.cli_arg, args.prompt], env
                )
                cli.proc.stdin.close()
                server.notices += [e["item"] for e in cli if e.get("item", {}).get("type") == "error"]
            else:
                server.converse()
        finally:
            ending = cli.close()
    print(
        json.dumps(
            {
                "calls": script.finish(),
                "hooks": server.hooks,
                "notices": server.notices,
                "discovered": discovered,
                **ending,
            },
            indent=1,
        )
    )
    raise SystemExit(1 if ending["timed_out"] else 0)


if __name__ == "__main__":
    main()
