"""Who can reach the page."""

from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from simlab.app.work import begin

SOCKET = "_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "c2ltbGFiIHRlc3Qga2V5IQ==",
}


@pytest.fixture
def work(server, monkeypatch):
    monkeypatch.chdir(server.folder)
    work = begin("rasch_fit")
    work.results.mkdir()
    (work.results / "items.csv").write_text("item\n")
    return work


def status_of(server, path, headers=None, method="GET", token=None):
    address = urlsplit(server.address)
    connection = HTTPConnection(address.netloc, timeout=60)
    try:
        connection.request(method, (token or address.path) + path, headers=headers or {})
        return connection.getresponse().status
    finally:
        connection.close()


def test_it_listens_on_this_machine_alone(server):
    assert status_of(server, "") == 200
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_pages_downloads_and_sockets_need_the_token_and_the_pages_own_origin(server, work):
    for path, headers, allowed in [
        ("", {}, 200),
        (f"work/{work.name}/results/items.csv", {}, 200),
        (SOCKET, UPGRADE, 101),
    ]:
        assert status_of(server, path, headers) == allowed
        assert status_of(server, path, headers, token="/") == 403
        assert status_of(server, path, headers, token=f"/{'x' * 32}/") == 403
        assert status_of(server, path, headers | {"Origin": "http://127.0.0.1:1"}) == 403
        assert status_of(server, path, headers | {"Host": "lab.example"}) == 403
    assert status_of(server, f"work/{work.name}/responses", method="POST", token="/") == 403


def test_only_results_are_served(server, work):
    for path in ("../rasch_fit.yaml", "%2e%2e/rasch_fit.yaml", str(work.file)):
        assert status_of(server, f"work/{work.name}/results/{path}") == 404


def test_too_large_an_upload_is_refused_before_it_is_sent(server, work):
    headers = {"Content-Length": str(10**9)}
    assert status_of(server, f"work/{work.name}/responses", headers, "POST") == 413
