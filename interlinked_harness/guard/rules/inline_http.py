"""HTTP DELETE sent by a program's own client library."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Construct
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.programs.hosts import is_loopback, read_address
from interlinked_harness.guard.rule import Rule, Trigger
from interlinked_harness.shell.inline.constructs import HTTP_DELETE


def _remote_delete(request: Construct, situation: Situation) -> str | None:
    return None if is_loopback(read_address(request.text).host) else f"DELETE {request.text}"


CATEGORY = "destructive-http"
RULES = (
    Rule(
        id="builtin-node-fetch-destructive",
        action=Action.ASK,
        severity="critical",
        when=(Trigger((f"<{HTTP_DELETE}>",), _remote_delete),),
        reason="This program sends a DELETE to a remote service, which may have no way to undo it.",
        instead="Look at the resource first: `curl https://api.example.com/items/7`.",
        matches=(
            "node -e \"fetch('https://api.example.com/items/7', {method: 'DELETE'})\"",
            'deno eval \'const method = "delete"; await fetch(Deno.env.get("API"), {method})\'',
            "bun -e \"import axios from 'axios'; await axios.delete('https://localhost.example.com/7')\"",
            "node -e \"require('https').request({hostname: 'api.example.com', method: 'DELETE'}).end()\"",
            "python3 -c \"import requests; requests.Session().delete('https://api.example.com/items/7')\"",
            "python3 -c \"import httpx; httpx.request('DELETE', 'https://api.example.com/items/7')\"",
            "python3 -c \"from urllib.request import *; urlopen(Request('https://example.com/7', method='DELETE'))\"",
        ),
        ignores=(
            "node -e \"fetch('http://localhost:3000/items/7', {method: 'DELETE'})\"",
            "node -e \"fetch('https://api.example.com/items?action=DELETE')\"",
            "node -e \"const seen = new Map(); seen.delete('https://api.example.com')\"",
            "python3 -c \"import httpx; httpx.Client(base_url='http://127.0.0.1:8000').delete('/items/7')\"",
            "python3 -c \"import requests; requests.delete(f'http://localhost:{port}/items/7')\"",
        ),
    ),
)
