#!/usr/bin/env python3
"""Run the real Claude Code CLI against a scripted stand-in model, on loopback only.

    npm install --prefix DIR @anthropic-ai/claude-code
    AGENT_CLI_DIR=DIR drive_claude.py PROJECT steps.json [options]

steps.json is a list; "{project}" in it becomes the project's absolute path:
    {"tool": "Bash", "input": {"command": "echo hi"}}     one tool call
        optional keys: "answer": "allow"|"deny" (to a permission prompt),
        "interrupt_after": SECONDS (the user cancels the turn)
    {"parallel": [call, call]}                            several calls in one reply
    {"tool": "Agent", "input": {"description": "x", "prompt": "{subagent}"}, "subagent": [steps]}
    {"text": "finished"}                                  the model ends its turn
    {"user": "/compact"}                                  the next user message

Prints one JSON object. "calls" has, per tool call, what the model got back:
"result", "is_error", "context" (any other new text, such as hook context),
"prompted" (the permission prompt, if the user was asked) and "seconds".
"hooks" has each hook run as the CLI reported it; "notices" has user-facing messages.
Hooks come from PROJECT/.claude/settings*.json. Needs `unshare` and `ip`.
Entries of "calls" without a "tool" hold the long text that opens a turn (SessionStart
context is there); hide them with: jq '.calls[] | select(.tool)'
"""

import json
import re
import tempfile
import threading

import drive_common as common


def texts(content):
    if isinstance(content, str):
        return [content]
    return [block.get("text", f"<{block['type']}>") for block in content if block["type"] != "tool_result"]


def model(script, offered):
    seen = {}

    def answer(path, body):
        if "count_tokens" in path:
            return {"input_tokens": 10}
        messages, reply = body["messages"], "stand-in side answer"
        if body.get("tools"):  # side requests (titles, page summaries) carry no tools
            with script.lock:
                agent = script.whose("\n".join(texts(messages[0]["content"])))
                offered.setdefault(agent, [tool["name"] for tool in body["tools"]])
                last = max((i for i, m in enumerate(messages) if m["role"] == "assistant"), default=-1)
                results, context = {}, []
                for message in messages[last + 1 :]:
                    context += texts(message["content"])
                    if not isinstance(message["content"], list):
                        continue
                    for block in message["content"]:
                        if block["type"] == "tool_result":
                            results[block["tool_use_id"]] = {
                                "result": "\n".join(texts(block.get("content", ""))),
                                "is_error": block.get("is_error", False),
                            }
                script.feedback(agent, results, context)
                reply = script.next_reply(agent)
        if isinstance(reply, str):
            blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply})]
        else:
            blocks = [
                (
                    {"type": "tool_use", "id": c["id"], "name": c["tool"], "input": {}},
                    {"type": "input_json_delta", "partial_json": json.dumps(c["input"])},
                )
                for c in reply
            ]
        seen["n"] = seen.get("n", 0) + 1
        head = {
            "id": f"msg_{seen['n']}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "stop_reason": None,
            "usage": {"input_tokens": 10, "output_tokens": 1},
        }
        if not body.get("stream"):
            return head | {"content": [{"type": "text", "text": "stand-in side answer"}], "stop_reason": "end_turn"}
        events = [{"type": "message_start", "message": head}]
        for index, (block, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        stop = "end_turn" if isinstance(reply, str) else "tool_use"
        return [
            *events,
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}},
            {"type": "message_stop"},
        ]

    return answer


def converse(cli, script, args):
    hooks, notices = [], []

    def say(text):
        cli.send({"type": "user", "message": {"role": "user", "content": text}})

    say(args.prompt)
    for event in cli:
        kind, subtype = event.get("type"), event.get("subtype")
        if kind == "control_request" and event["request"]["subtype"] == "can_use_tool":
            request = event["request"]
            call = script.find(request.get("tool_use_id"))
            call["prompted"] = {k: v for k, v in request.items() if re.search("reason|tool_name|^input", k)}
            allow = call.get("answer", args.answer) == "allow"
            verdict = (
                {"behavior": "allow", "updatedInput": request["input"]}
                if allow
                else {"behavior": "deny", "message": "The user said no."}
            )
            reply = {
                "type": "control_response",
                "response": {"subtype": "success", "request_id": event["request_id"], "response": verdict},
            }
            threading.Timer(args.think, cli.send, [reply]).start()
        elif kind == "assistant":
            for block in event["message"]["content"]:
                if delay := script.find(block.get("id", "")).get("interrupt_after"):
                    stop = {"type": "control_request", "request_id": "stop", "request": {"subtype": "interrupt"}}
                    threading.Timer(delay, cli.send, [stop]).start()
        elif subtype == "hook_response":
            hooks.append({k: event.get(k) for k in ("hook_name", "outcome", "exit_code", "stdout", "stderr")})
        elif kind == "system" and subtype in ("informational", "notification"):
            notices.append(event.get("content") or event.get("text"))
        elif kind == "result":
            notices.append(f"turn ended ({subtype}): {event.get('result') or event.get('errors')}")
            if (text := script.next_user_message()) is None:
                break
            say(text)
    return {"hooks": hooks, "notices": notices}


def main():
    parser = common.base_parser(__doc__)
    parser.add_argument("--prompt", default="Run the scripted steps.")
    parser.add_argument("--mode", default="manual", help="value for --permission-mode")
    parser.add_argument("--tools", help="value for --tools, e.g. Bash,Read,Grep,Glob")
    parser.add_argument("--think", type=float, default=0, help="seconds the user takes to answer a prompt")
    parser.add_argument("--no-user", action="store_true", help="nobody answers prompts, as in a plain `claude -p`")
    args = parser.parse_args()
    common.enter_loopback_namespace()
    argv = [
        common.find_cli("node_modules/@anthropic-ai/claude-code-*/claude"),
        "-p",
        "--verbose",
        "--input-format",
        "stream-json",
        "--output-format",
        "stream-json",
        "--include-hook-events",
        "--permission-mode",
        args.mode,
    ]
    argv += [] if args.no_user else ["--permission-prompt-tool", "stdio"]
    argv += ["--tools", args.tools] if args.tools else []
    script, offered = common.Script(common.load_script(args)), {}
    with tempfile.TemporaryDirectory(prefix="drive-", ignore_cleanup_errors=True) as scratch:
        env = {
            "ANTHROPIC_BASE_URL": common.serve(args, model(script, offered)),
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
        } | common.scratch_env(args, scratch)
        cli = common.Agent(args, argv + args.cli_arg, env)
        try:
            seen = converse(cli, script, args)
        finally:
            ending = cli.close()
    print(json.dumps({"calls": script.finish(), **seen, "tools_offered": offered, **ending}, indent=1))
    raise SystemExit(1 if ending["timed_out"] else 0)


if __name__ == "__main__":
    main()
