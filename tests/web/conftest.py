"""One `crownhead serve` and one of each browser for all these tests, and servers in this process for some."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest

import solver
from dbgen.index.material import slices_up_to
from solver.notation.moves import parse_moves
from solver.web.api import Api
from solver.web.server import Server
from tests.web.browsers import TIMEOUT, ChromiumTab, FirefoxTab

# Without a graphics card, drawing is most of a test's time.
SMALL_AND_STILL = {"viewport": {"width": 820, "height": 560}, "reduced_motion": "reduce"}
# The analysis would keep a core busy in every position beyond the tables.
NO_ANALYSIS = "localStorage.analysis ??= 'off'"


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any


class Client(NamedTuple):
    url: str
    process: subprocess.Popen | None = None

    def send(self, method, route, body=None, headers=None, **query):
        """The connection, with the reply unread."""
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=TIMEOUT)
        connection.request(method, f"{route}?{urlencode(query)}", body, headers or {})
        return connection

    def ask(self, *arguments, **options):
        with closing(self.send(*arguments, **options)) as connection:
            response = connection.getresponse()
            body = response.read()
        is_json = response.headers["Content-Type"] == "application/json"
        return Reply(response.status, json.loads(body) if is_json else body, response.headers)

    def get(self, route, **options):
        return self.ask("GET", route, **options)

    def post(self, route, body=None, **options):
        return self.ask("POST", route, body, **options)


@pytest.fixture(scope="session")
def campaign(db, tmp_path_factory):
    """Its first root is proved a draw, and of its second there is only an estimate."""
    path = tmp_path_factory.mktemp("campaigns") / "two roots"
    with solver.open_campaign(path, db) as opened:
        opened.add(solver.Position.from_fen("B:W8,15,30,32:B2,7,19,22"), name="<b>Eight</b>")
        assert opened.run(TIMEOUT, threads=1, memory="64M").result == "draw"
        # Each side leaves its defence, so no proof of the ballot passes through here.
        moves = parse_moves(start := solver.Position.start(), "9-13 23-18 5-9 21-17 1-5")
        root = opened.add(start, moves, name="Edinburgh")
        assert solver.explain_published(position=root).result == "unknown"
        reports = (opened.run(0.1 * 2**doubling, [root], threads=1, memory="64M") for doubling in range(10))
        assert any(report.as_json()["estimate"]["score"] is not None for report in reports)
    return path


@pytest.fixture(scope="session")
def server(tables, campaign, tmp_path_factory):
    log = tmp_path_factory.mktemp("serve") / "stderr"
    words = [sys.executable, "-m", "solver", "serve", "--port", "0", "--db", tables, "--campaign", campaign]
    with log.open("w") as errors:
        process = subprocess.Popen(words, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, stderr=errors)
    with process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline().decode())
            assert address, log.read_text()
            yield Client(address[0], process)
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT) == 130
        finally:
            process.kill()
    assert "Traceback" not in log.read_text()


@contextmanager
def _serving(directory, *campaigns, certificates=()):
    with solver.open_database(directory, cache="8M") as database:
        running = Server(Api(database, campaigns, certificates), "127.0.0.1", 0)
        thread = threading.Thread(target=running.serve_until_stopped)
        thread.start()
        try:
            yield Client(running.url), running
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Starts a server in this process, as in `client, server = serve(tables, *campaigns)`."""
    with ExitStack() as stack:
        yield lambda *directories, **options: stack.enter_context(_serving(*directories, **options))


@pytest.fixture
def four_pieces(tables, tmp_path):
    for slice_ in slices_up_to(4):
        shutil.copy(tables / f"{slice_}.table", tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("the explorer's page is tested in Chromium, and there is no `chromium` on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def firefox(server, tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("gestures and history are also tested in Firefox, and there is no `firefox` on the PATH")
    with FirefoxTab.started(program, tmp_path_factory.mktemp("firefox"), server.url) as tab:
        tab.run(NO_ANALYSIS)
        yield tab


@pytest.fixture
def visit(browser, server):
    """Opens the page. A script's error, a breach of the content policy or a request elsewhere fails the test."""
    faults = []
    with ExitStack() as stack:

        def open_page(query="", url=server.url, **options):
            page = stack.enter_context(browser.new_page(**SMALL_AND_STILL | options))
            page.set_default_timeout(TIMEOUT * 1000)
            page.add_init_script(f"if (location.port) {NO_ANALYSIS}")
            page.on("pageerror", faults.append)
            page.on("console", lambda note: "Failed to load resource" in note.text or faults.append(note.text))
            page.on("request", lambda sent: sent.url.removeprefix("blob:").startswith(url) or faults.append(sent.url))
            page.goto(url + query)
            page.wait_for_selector("main[aria-busy=false]")
            return page

        yield open_page
    assert faults == []


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, server):
    """The page in each browser, with what their drivers have in common."""
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    return ChromiumTab(request.getfixturevalue("visit")(), server.url)
