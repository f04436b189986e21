"""What the guard understands of network clients. No command in this file is ever run."""

import pytest

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.guard.programs.http import requests_of
from interlinked_harness.guard.programs.network import contacts
from interlinked_harness.shell.interpreter import shell_effects


def commands(text):
    return shell_effects(text, "/project", Pace(Place.KILLABLE), {"HOME": "/home/me"}).commands


def reached(text):
    found = (contact for command in commands(text) for contact in contacts(command))
    return {"loopback" if each.is_loopback else each.host or each.kind for each in found}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("curl -fsS -o out -H 'A: b' --retry 3 https://a.example/x", {"a.example"}),
        ("curl localhost:$PORT/x http://127.0.0.1 'http://[::1]:80/' app.localhost", {"loopback"}),
        ("curl http://localhost:80@a.example/", {"a.example"}),
        ("curl http://localhost.a.example/", {"localhost.a.example"}),
        ("curl -x a.example:3128 http://localhost/", {"loopback", "a.example"}),
        ("curl --unix-socket app.sock http://app/ping", {"loopback"}),
        ("curl $URL", {UNKNOWN}),
        ("curl --version; curl file:///tmp/x; wget --help", set()),
        ("http :3000/users name=me", {"loopback"}),
        ("wget -qO- a.example", {"a.example"}),
        ("nc -z -w 1 localhost 5432", {"loopback"}),
        ("nc -l 9000", {"transfer"}),
        ("socat - TCP:a.example:80", {"a.example"}),
        ("socat TCP-LISTEN:80,bind=127.0.0.1,fork UNIX-CONNECT:app.sock", {"loopback"}),
        ("ssh -i key -p 22 me@a.example curl localhost", {"a.example", "localhost"}),
        ("docker exec web curl localhost", {"loopback"}),
        ("scp -P 22 a me@a.example:b", {"a.example"}),
        ("rsync -a --chown me:us src/ ./a:b", set()),
        ("dig +short a.example", {"a.example"}),
        ("git -C api push -u origin main; git fetch", {"git-remote"}),
        ("git push git@a.example:me/x.git", {"a.example"}),
        ("git clone --depth 1 https://a.example/x", {"a.example"}),
        ("git status; git clone ../x y; git remote -v; git push . a:b", set()),
        ("npm ci; uv pip install x; yarn; cargo +nightly fetch", {"package-install"}),
        ("pip install https://a.example/x.whl", {"a.example", "package-install"}),
        ("npm test; uv run pytest; npm publish --dry-run; docker ps; terraform fmt", set()),
        ("npm publish", {"transfer"}),
        ("docker image push app", {"transfer"}),
        ("gh pr list", {"transfer"}),
        ("aws --endpoint-url http://localhost:4566 s3 ls", {"loopback"}),
        ("psql -h a.example shop; psql shop", {"a.example"}),
    ],
)
def test_the_hosts_that_a_command_reaches(text, expected):
    assert reached(text) == expected


@pytest.mark.parametrize(
    ("text", "method", "body", "files"),
    [
        ("curl -sXdelete a.example", "DELETE", [], []),
        ("curl -d a=1 --data-binary @b --data-raw @c a.example", "POST", ["@c", "a=1"], ["b"]),
        (
            "curl -F 'f=@a;type=text/plain' -F 'g=<b' -F to=me@a.example a.example",
            "POST",
            ["to=me@a.example"],
            ["a", "b"],
        ),
        ("curl -T a a.example", "PUT", [], ["a"]),
        ("curl -G --data-urlencode q=a@b a.example", "GET", ["q=a@b"], []),
        ("wget --method=PATCH --body-file a a.example", "PATCH", [], ["a"]),
        ("http put a.example A:b to=me@a.example f@a", "PUT", ["to=me@a.example"], ["a"]),
        ("http a.example < a", "POST", [], ["-"]),
        ("gh api graphql -F query=@a -f b=1", "POST", ["b=1"], ["a"]),
    ],
)
def test_what_a_request_sends(text, method, body, files):
    (request,) = requests_of(commands(text)[-1])
    assert (request.method, request.body, request.files) == (method, body, files)
