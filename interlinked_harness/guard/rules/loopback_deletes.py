"""Deleting many records at once from a service on this machine. Deleting one is ordinary development."""

from urllib.parse import parse_qsl

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.call_parts import call_text
from interlinked_harness.guard.programs.hosts import read_address
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, Request, requests_of
from interlinked_harness.guard.rule import Call, Rule, command

_EVERYTHING = lazy_regex(r"(?i)/(?:_?all|bulk|[\w.-]{0,64}\*)$|\[\d+-\d+\]")
_WIPES = lazy_regex(r"(?i)/(?:_delete_by_query|(?:delete|purge|destroy)[-_/]?all|bulk[-_/]?delete|wipe|truncate)$")
_COLLECTION = lazy_regex(r"(?:^|/(?:api|v\d+|admin))/[a-z_-]+(?<![su])s$")
_MADE_AGAIN = lazy_regex(r"(?i)(?<![a-z])(?:tests?|tmp|caches?|sessions?|mocks?|emulator|__admin|messages)(?![a-z])")
# The paths of a whole index or database, by the usual ports of Elasticsearch, CouchDB, Meilisearch, Qdrant and others.
_WHOLE_STORE = lazy_regex(r"(?:9200|5984)/[^/]+|7700/indexes/[^/]+(?:/documents)?|(?:6333|8108)/collections/[^/]+")
_DELETES_IN_A_LOOP = lazy_regex(
    r"(?s)\b(?:for|forEach|map)\b.{0,200}?(?:\.delete\(|['\"]DELETE['\"])|\.delete\([^\n]{0,200}?\bfor\b"
)
_FEWEST_FOR_BULK = 5


def _deletes_in_bulk(request: Request, url: str, call: Call) -> bool:
    address = read_address(url)
    path, method = address.path.rstrip("/"), request.effective_method
    if _MADE_AGAIN.search(path) and UNKNOWN not in path:
        return False
    if method != "DELETE":
        return method == "POST" and bool(_WIPES.search(path))
    parameters = parse_qsl(url[:4096].partition("?")[2])
    if _EVERYTHING.search(path) or _WIPES.search(path) or any(name == "all" for name, _ in parameters):
        return True
    if UNKNOWN in path:
        return _takes_ids_from_a_listing(call)
    if _WHOLE_STORE.fullmatch(address.port + path) or _is_repeated_often(call):
        return True
    return bool(_COLLECTION.search(path)) and not parameters and not request.has_body


def _is_repeated_often(call: Call) -> bool:
    commands = call.situation.effects.commands
    call.situation.pace.spend(len(commands) // 4)
    return sum(each.text == call.command.text for each in commands) >= _FEWEST_FOR_BULK


def _program_deletes_in_a_loop(call: Call) -> bool:
    """Tell whether inline code deletes from a local service in a loop, and has not itself made what it deletes."""
    code = "\n".join((*call.options.values("-c", "-e", "--eval"), *call.command.stdin))
    if "//localhost" not in code and "//127.0.0.1" not in code:
        return False
    call.situation.pace.spend(len(code) // 8)
    return "post" not in code.lower() and bool(_DELETES_IN_A_LOOP.search(code))


def _takes_ids_from_a_listing(call: Call) -> bool:
    """Tell whether the command is repeated for whatever the service lists, and not for a record just created."""
    commands = call.situation.effects.commands
    call.situation.pace.spend(len(commands))
    methods = {request.effective_method for each in commands[:50] for request in requests_of(each)}
    words = call_text(call.situation).split()
    is_repeated = "xargs" in call.command.wrappers or "parallel" in call.command.wrappers or "do" in words
    return is_repeated and "POST" not in methods


def _deletes_many_here(call: Call) -> bool:
    local = (request for request in requests_of(call.command) if not request.outside_hosts(call.command))
    return any(_deletes_in_bulk(request, url, call) for request in local for url in request.urls)


CATEGORY = "destructive-http"
RULES = (
    Rule(
        id="builtin-loopback-bulk-delete",
        action=Action.ASK,
        severity="high",
        when=(
            command(*HTTP_CLIENTS, test=_deletes_many_here),
            command("python", "node", test=_program_deletes_in_a_loop, valued="-c -e --eval"),
        ),
        reason="This deletes many records from a local service, which may hold real data or forward to a server that "
        "does.",
        instead="Delete only the record that you mean: `curl -X DELETE http://localhost:3000/api/items/7`.",
        matches=(
            "curl -s localhost:3000/api/notes | jq -r '.[].id' | xargs -I{} curl -X DELETE localhost:3000/api/notes/{}",
            "for id in $(curl -s localhost:3000/ids); do curl -X DELETE localhost:3000/api/notes/$id; done",
            "for id in 1 2 3 4 5; do curl -X DELETE localhost:3000/api/notes/$id; done",
            """python3 -c "for n in range(99): requests.delete(f'http://localhost:8000/notes/{n}')" """,
            "curl -X DELETE localhost:6333/collections/docs",
            "curl -X DELETE http://127.0.0.1:8000/api/users",
            "curl -X DELETE 'localhost:9200/logs-*'",
            "curl -X POST localhost:9200/orders/_delete_by_query -d '{}'",
        ),
        ignores=(
            "curl -X DELETE localhost:3000/api/notes/$ID",
            "curl -X DELETE localhost:3000/api/cart",
            "curl -X DELETE localhost:3000/api/sessions",
            "curl -X DELETE 'localhost:3000/api/notes?id=7'",
            "curl -X DELETE localhost:9200/test-orders",
        ),
    ),
)
