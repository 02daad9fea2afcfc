"""Who gets in, against our own server."""

import asyncio
import http.client
import json
import shutil
import socket
import ssl
from urllib.parse import urlsplit

import psutil
import pytest
import viser
from websockets import ConnectionClosed, InvalidStatus
from websockets.asyncio.client import connect as connect_async
from websockets.sync.client import connect

from demoforge_data.dataset.reader import DatasetReader
from demoforge_studio.web.server import MAX_MESSAGE_BYTES
from graph import PATIENCE_S, Graph
from studios import review

TRUSTING = ssl.create_default_context()
TRUSTING.check_hostname, TRUSTING.verify_mode = False, ssl.CERT_NONE
VISER = [f"viser-v{viser.__version__}"]


class Studio:
    def __init__(self, url, process=None, dataset=None):
        self.url, self.process, self.dataset = urlsplit(url), process, dataset
        self.secure = self.url.scheme == "https"

    def get(self, path="/", **headers):
        link = http.client.HTTPConnection(self.url.netloc)
        if self.secure:
            link = http.client.HTTPSConnection(self.url.netloc, context=TRUSTING)
        link.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        response = link.getresponse()
        response.body = response.read()
        return response

    def link(self, path="/link", host=None, **options):
        plain = socket.create_connection((self.url.hostname, self.url.port))
        address = f"ws://{host or self.url.netloc}{path}"
        return connect(address, sock=plain, max_size=None, max_queue=None, **options)

    def dataset_over_tls(self, path="/link", **options):
        """Connect on one thread, and give the dataset's name that the page is shown.

        websockets' sync client writes its request on one thread while another reads the TLS 1.3
        session tickets. OpenSSL allows a connection one thread at a time, and about one request in
        a thousand then never reaches the server.
        """

        async def listen():
            address = f"wss://{self.url.netloc}{path}"
            async with connect_async(address, ssl=TRUSTING, proxy=None, **options) as link:
                while "dataset" not in (news := json.loads(await link.recv())):
                    pass
                return news["dataset"]

        return asyncio.run(asyncio.wait_for(listen(), PATIENCE_S))


def say(link, **message):
    link.send(json.dumps(message))


def shown(link, key, fits=lambda value: True):
    while key not in (news := json.loads(link.recv(PATIENCE_S))) or not fits(news[key]):
        pass
    return news[key]


def claim(link):
    shown(link, "control", lambda control: control == "free")
    say(link, type="claim")
    shown(link, "control", lambda control: control == "yours")


@pytest.fixture(scope="module")
def studio(tmp_path_factory, collected):
    folder = tmp_path_factory.mktemp("access")
    dataset = DatasetReader(shutil.copytree(collected.path, folder / "data"))
    with Graph(folder) as graph, review(graph, dataset.path) as url:
        yield Studio(url, graph.processes[0], dataset)


def test_it_listens_on_one_port_of_the_loopback_and_nowhere_else(studio):
    sockets = psutil.Process(studio.process.popen.pid).net_connections()
    listening = [tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", studio.url.port)]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, 200),
        ({"Host": "other.invalid"}, 403),
        ({"Host": "127.0.0.1.other.invalid"}, 403),
        ({"Host": "other.invalid", "Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
    ],
)
def test_only_its_own_host_and_origin_are_answered(studio, headers, status):
    assert studio.get(**headers).status == studio.get("/link.js", **headers).status == status


@pytest.mark.parametrize("path", ["/link", "/"])
@pytest.mark.parametrize("foreign", [{"origin": "http://other.invalid"}, {"host": "other.invalid"}])
def test_so_it_is_with_both_websockets(studio, path, foreign):
    with pytest.raises(InvalidStatus, match="403"):
        studio.link(path, subprotocols=VISER, **foreign)


def test_a_query_never_reaches_visers_client(studio):
    response = studio.get("/?websocket=ws://other.invalid")
    assert (response.status, response.headers["Location"]) == (303, "/")
    assert "default-src 'self'" in studio.get().headers["Content-Security-Policy"]


def test_what_is_sent_to_viser_is_not_even_parsed(studio):
    with studio.link("/", subprotocols=VISER) as scene:
        scene.send(b"no message of viser's")
        assert scene.ping().wait(PATIENCE_S)
        assert scene.recv(PATIENCE_S)
    assert "Traceback" not in studio.process.output


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (" " * (MAX_MESSAGE_BYTES + 1), 1009),
        ("[" * 5000, 1008),
        ('{"type": "seek", "t": NaN}', 1008),
        ('{"type": "act", "action": "engage"}', 1008),
    ],
    ids=["long", "deep", "nan", "unknown"],
)
def test_a_bad_message_ends_its_connection_and_frees_control(studio, text, code):
    with studio.link() as link:
        claim(link)
        link.send(text)
        with pytest.raises(ConnectionClosed) as ended:
            shown(link, "nothing")
    assert ended.value.rcvd.code == code


def test_a_watcher_can_neither_act_nor_take_control(studio):
    first, second = studio.dataset.take_names()
    with studio.link() as holder:
        claim(holder)
        with studio.link() as watcher:
            say(watcher, type="claim")
            say(watcher, type="reject")
            assert watcher.ping().wait(PATIENCE_S)
            say(holder, type="next", by=1)
            say(holder, type="reject")
            shown(watcher, "log")
    assert [studio.dataset.meta(name).verdict for name in (first, second)] == ["keep", "reject"]


def test_no_file_is_served_but_the_page_and_the_open_takes_videos(studio, tmp_path):
    with studio.link() as link:
        take = shown(link, "take")
    path, file = take["videos"]["cam1"], studio.dataset.video(take["name"], "cam1")
    piece = studio.get(path, Range="bytes=10-19")
    assert (piece.status, piece.body) == (206, file.read_bytes()[10:20])
    assert studio.get(path, Range="bytes=99999999-").status == 416
    for other in ("/metadata.json", "/../__init__.py", "/%2e%2e/log.py", f"{path}/..", f"/{file}"):
        assert studio.get(other).status == 404
    file.rename(outside := tmp_path / "outside.mp4")
    file.symlink_to(outside)
    assert studio.get(path).status == 404


def test_another_address_needs_https_and_the_token(graph, collected):
    with review(graph, collected.path, "--host", "127.0.0.2") as url:
        studio = Studio(url)
        assert studio.secure
        for path in ("/", "/link.js", "/?token=", "/?token=guess", "/?token=%C3%A9"):
            assert studio.get(path).status == 403
        for path in ("/link", "/"):
            with pytest.raises(InvalidStatus, match="403"):
                studio.dataset_over_tls(path, subprotocols=VISER)
        welcome = studio.get(f"/?{studio.url.query}")
        cookie, *flags = welcome.headers["Set-Cookie"].split("; ")
        assert (welcome.status, welcome.headers["Location"]) == (303, "/")
        assert {"HttpOnly", "Secure", "SameSite=Strict"} <= set(flags)
        assert studio.get(Cookie=cookie).status == 200
        assert studio.get(Cookie=cookie, Host="other.invalid").status == 403
        assert studio.dataset_over_tls(additional_headers={"Cookie": cookie}) == "pinches"


def test_a_port_in_use_is_refused_by_name(studio, cli):
    result = cli("studio", studio.dataset.path, "--port", studio.url.port)
    assert result.exit_code == 1
    assert f"cannot listen on 127.0.0.1:{studio.url.port} (Address already in use)" in result.stderr
