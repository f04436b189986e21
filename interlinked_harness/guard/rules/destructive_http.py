"""Requests that delete or overwrite something on another machine."""

import re
from collections.abc import Callable
from urllib.parse import parse_qsl, unquote

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.programs import sql
from interlinked_harness.guard.programs.graphql import destroying_mutations
from interlinked_harness.guard.programs.hosts import is_loopback, read_address
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, Request, requests_of
from interlinked_harness.guard.rule import Rule, Trigger, Use, fetching

_LONGEST_URL = 4096
_VERB = "(?:delete|destroy|drop|purge|wipe|truncate|terminate)"
_ACTION = lazy_regex(rf"_?{_VERB}(?:[-_]?(?:all|by_query|database|db|table|account|user|project|data|cache))?", re.I)
_API_PATH = lazy_regex(r"/(?:api|admin|v\d++|rest|hooks?|webhooks?|\d++)/", re.I)
_READING_HOST = lazy_regex(r"(?:^|\.)(?:docs?|developers?|learn|wiki|help|support|blog|readthedocs|github\.io)(?:\.|$)")
_READING_PATH = lazy_regex(
    r"/(?:[\w-]{0,16}(?:docs?|reference)|documentation|ref|manual|guides?|wiki|blog|blob|tree|issues|pull|questions"
    r"|commands|methods|tags?|package|search)/",
    re.I,
)
_SQL_FIELD = lazy_regex(r'"(?:sql|query)": *"([^"]*)')
_STARTS_AS_SQL = lazy_regex(r"\s*(?:drop|truncate|delete)\s", re.I)
_ACTION_PARAMETERS = ("action", "op", "cmd", "command", "do", "method", "_method")

_Test = Callable[[Request, Command, Situation], object]


def _requesting(test: _Test) -> tuple[Trigger, ...]:
    def find(client: Command, situation: Situation) -> str | None:
        outgoing = (request for request in requests_of(client) if request.outside_hosts(client))
        return client.text if any(test(request, client, situation) for request in outgoing) else None

    return (Trigger((*HTTP_CLIENTS, "az rest"), find),)


def _deletes(request: Request, client: Command, situation: Situation) -> bool:
    method = request.effective_method
    if method == "POST":
        is_named = "_method=DELETE" in request.body or any(map(_names_destruction, request.urls))
        return is_named or _carries_harmful_sql(request, situation)
    return method == "DELETE"


def _carries_harmful_sql(request: Request, situation: Situation) -> bool:
    """Tell whether a request carries destructive SQL, as the HTTP interfaces of ClickHouse, D1 and others accept it."""
    parameters = (pair for url in request.urls for pair in parse_qsl(url[:_LONGEST_URL].partition("?")[2]))
    texts = [value for name, value in parameters if name in ("q", "query", "sql")]
    texts += (found[1] if (found := _SQL_FIELD.search(part)) else part for part in request.body)
    return any(_STARTS_AS_SQL.match(text) and sql.harms(text, situation.pace) for text in texts)


def _overwrites(request: Request, client: Command, situation: Situation) -> bool:
    return request.effective_method in ("PUT", "PATCH") and request.has_body


def _names_destruction(url: str) -> bool:
    last = unquote(read_address(url).path).rstrip("/").rpartition("/")[2]
    parameters = parse_qsl(url[:_LONGEST_URL].partition("?")[2])
    actions = (value for name, value in parameters if name.lower() in _ACTION_PARAMETERS)
    return any(map(_ACTION.fullmatch, (last.rpartition(":")[2], *actions)))


def _destructive_fetch(url: str, situation: Situation) -> str | None:
    """Return the URL if merely fetching it seems to delete something.

    Most URLs that say "delete" are pages about deleting, so the URL must also look like an endpoint.
    """
    _, host, _, path = read_address(url)
    if is_loopback(host) or _READING_HOST.search(host) or _READING_PATH.search(path):
        return None
    is_endpoint = host.startswith(("api.", "admin.")) or _API_PATH.search(path) or "?" in url
    steps = path.strip("/").split("/")
    names_target = len(steps) > 1 and _ACTION.fullmatch(steps[-2]) and any(map(str.isdigit, steps[-1]))
    return url if names_target or (is_endpoint and _names_destruction(url)) else None


def _fetch(url: str) -> Use:
    return Use("WebFetch", {"url": url})


_LOOK_FIRST = "Look at it first with `curl https://api.example.com/items/7`, and have the person confirm the change."

CATEGORY = "destructive-http"
RULES = (
    Rule(
        id="builtin-curl-rest-delete",
        action=Action.ASK,
        severity="critical",
        when=_requesting(_deletes),
        reason="This deletes something on a remote service, and that cannot be undone from here.",
        instead=_LOOK_FIRST,
        matches=(
            "curl -sX DELETE https://api.example.com/items/7",
            "wget --method=delete $API/items/7",
            "http DELETE api.example.com/items/7",
            "curl -X POST https://search.example.com/orders/_delete_by_query -d '{}'",
            "curl https://db.example.com:8123/ -d 'DROP TABLE orders'",
            "ssh web curl -XDELETE localhost:9200/orders",
        ),
        ignores=(
            "curl -X DELETE http://localhost:3000/items/7",
            "http DELETE :3000/items/7",
            "http --offline DELETE api.example.com/items/7",
            "curl -X OPTIONS -H 'Access-Control-Request-Method: DELETE' https://api.example.com/items/7",
            "curl https://example.com/docs/delete",
        ),
    ),
    Rule(
        id="builtin-curl-rest-overwrite",
        action=Action.ASK,
        severity="high",
        when=_requesting(_overwrites),
        reason="This replaces data on a remote service.",
        instead=_LOOK_FIRST,
        matches=(
            "curl -X PUT -d @item.json https://api.example.com/items/7",
            "curl -T README.md https://files.example.com/",
            "xh patch api.example.com/items/7 name=new",
        ),
        ignores=("curl -X PUT -d a=1 http://127.0.0.1:8000/a", "curl -X PUT https://api.example.com/items/7/star"),
    ),
    Rule(
        id="builtin-graphql-destructive-mutation",
        action=Action.ASK,
        severity="critical",
        when=_requesting(destroying_mutations),
        reason="This mutation destroys something on a remote service.",
        instead="Look at it first, and ask the person: `http api.example.com/graphql query='{ project { id } }'`.",
        matches=(
            """curl https://example.com/graphql -d '{"query":"mutation { deleteProject(id: 7) { id } }"}'""",
            "http example.com/graphql query='mutation Tidy($id: ID!) { gone: user_destroy(id: $id) }'",
        ),
        ignores=(
            "curl localhost:4000/graphql -d 'query=mutation { deleteProject(id: 7) }'",
            "http example.com/graphql query='{ deletedProjects { id } }'",
            "http example.com/graphql query='mutation { addNote(text: \"delete me\") { canDelete } }'",
            "http example.com/graphql query='mutation { createDropdown { id } }'",
        ),
    ),
    Rule(
        id="builtin-webfetch-destructive-url",
        action=Action.ASK,
        severity="high",
        when=(fetching(_destructive_fetch),),
        reason="This URL reads like an action that destroys something, and fetching it may carry that out.",
        instead=_LOOK_FIRST,
        matches=(
            _fetch("https://api.example.com/projects/shop/delete"),
            _fetch("https://example.com/users/delete/42"),
            _fetch("https://example.com/index.php?action=purge&id=7"),
        ),
        ignores=(
            _fetch("https://developer.mozilla.org/en-US/docs/Web/HTTP/Methods/DELETE"),
            _fetch("https://example.com/docs/api/customers/delete"),
            _fetch("https://example.com/how-to-delete-a-branch?q=delete"),
            _fetch("http://localhost:3000/api/items/7/delete"),
        ),
    ),
)
