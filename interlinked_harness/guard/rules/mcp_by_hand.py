"""Calling a local MCP server over HTTP, which an agent falls back on when its connection to it has dropped."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Command
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.programs.hosts import is_loopback, read_address
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, requests_of
from interlinked_harness.guard.rule import Rule, Trigger

_PATHS = ("/mcp", "/sse", "/message", "/messages")


def _mcp_port(client: Command, situation: Situation) -> str | None:
    settings = situation.config.settings.curl_mcp_detection
    if not settings.enabled or client.remote:
        return None
    for _, host, port, path in (read_address(url) for request in requests_of(client) for url in request.urls):
        is_endpoint = path.rstrip("/") in _PATHS or path.startswith("/mcp/")
        if is_endpoint and is_loopback(host) and port in map(str, settings.localhost_ports):
            return port
    return None


def _calls_to(port: str) -> str:
    return f"mcp by hand {port}"


def _described(port: str, situation: Situation) -> str:
    return f"the MCP server on port {port}. {situation.config.settings.curl_mcp_detection.message}".strip()


def _count_call(client: Command, situation: Situation) -> str | None:
    port = _mcp_port(client, situation)
    if port is None:
        return None
    situation.new_tallies.append(_calls_to(port))
    return _described(port, situation)


def _one_call_too_many(client: Command, situation: Situation) -> str | None:
    port = _mcp_port(client, situation)
    allowed = situation.config.settings.curl_mcp_detection.escalate_after
    return _described(port, situation) if port and situation.tally(_calls_to(port)) >= allowed else None


_RECONNECT = "Use its MCP tools, or ask the person to reconnect it. To see if it is up: `curl localhost:8787/health`."

CATEGORY = "information-flow"
RULES = (
    Rule(
        id="builtin-curl-mcp",
        action=Action.WARN,
        severity="low",
        when=(Trigger(HTTP_CLIENTS, _count_call),),
        reason="This calls an MCP server directly over HTTP, which suggests that your connection to it has dropped.",
        instead=_RECONNECT,
        matches=("curl -d '{}' http://localhost:8787/mcp", "curl -N '127.0.0.1:3000/sse?session=1'"),
        ignores=("curl localhost:3000/api/messages", "curl localhost:9999/mcp", "curl https://example.com:8080/mcp"),
    ),
    Rule(
        id="builtin-curl-mcp-repeated",
        action=Action.BLOCK,
        severity="medium",
        when=(Trigger(HTTP_CLIENTS, _one_call_too_many),),
        reason="You keep calling an MCP server directly over HTTP, which bypasses the checks on its tools.",
        instead=_RECONNECT,
        ignores=("curl localhost:8787/mcp",),
    ),
)
