"""Where our HTTP clients' requests go when proxy variables are set. Every server and proxy here is on loopback."""

import contextlib
import os
import socket
import threading

import httpx
import pytest

from interlinked_harness.core.config.scanner import HttpSettings
from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.proxies import spare_local_model_hub
from interlinked_harness.privacy.remote import RemoteModel
from interlinked_harness.privacy.spans import CannotScan
from interlinked_harness.team.http_backend import HttpBackend
from interlinked_harness.team.identity import Identity
from tests.model_server import NAME, ModelServer

ELSEWHERE = "http://scanner.invalid/scan"  # only ever named to one of our own proxies


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy():
    """It answers as a model would, so it shows what reached it."""
    with contextlib.closing(ModelServer()) as server:
        yield server


def names_found(endpoint):
    return len(RemoteModel(HttpSettings(endpoint)).scan([NAME], 60)[0].spans)


@pytest.mark.parametrize("host", ["127.0.0.1", "LocalHost", "127.1", "0.0.0.0"])
def test_scanner_text_for_this_machine_goes_to_no_proxy(host, model_server, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.server_port}")
    assert names_found(model_server.url.replace("127.0.0.1", host)) == 1
    assert (model_server.texts, proxy.texts) == ([NAME], [])


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks4"])
def test_no_proxy_variable_comes_between_us_and_a_local_team_server(scheme, mcp_server, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_port}")
    backend = HttpBackend(TeamServer(mcp_server.url), Identity("me", "me", "here", "history", ""))
    assert backend.reserve(["a.txt"], "agent") == []
    backend.close()


def test_another_host_is_reached_through_the_proxy_of_its_scheme(proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{proxy.server_port}")
    assert (names_found(ELSEWHERE), proxy.texts) == (1, [NAME])


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://ann:hunter2@127.0.0.1:{proxy.server_port}")
    with pytest.raises(CannotScan, match="the proxy variable must be") as caught:
        names_found(ELSEWHERE)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_socks_proxy_carries_a_request_for_another_host(scheme, model_server, monkeypatch):
    asked = []

    def serve(listener):
        connection, address = listener.accept()
        connection.recv(100)
        connection.sendall(b"\5\0")  # no login is needed
        asked.append(connection.recv(300))
        connection.sendall(b"\5\0\0\1" + bytes(6))  # connected
        model_server.process_request(connection, address)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")
        assert names_found(ELSEWHERE) == 1
    assert b"scanner.invalid" in asked[0]


def test_a_client_that_goes_by_the_environment_reaches_a_local_model_hub_directly(model_server, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("HF_ENDPOINT", model_server.url)
    monkeypatch.setenv("no_proxy", "example.com")
    spare_local_model_hub()
    httpx.post(model_server.url, json={"inputs": "a"})
    assert (model_server.texts, proxy.texts) == (["a"], [])
