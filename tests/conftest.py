import http.server
import os
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from causalpref.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("CAUSALPREF_CACHE", str(folder))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "CAUSALPREF_CONCURRENCY", "CAUSALPREF_BATCH"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(scope="session")
def data_folder():
    folder = os.environ.get("CAUSALPREF_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data: set CAUSALPREF_DATA (docs/files.md)")
    return Path(folder)


@pytest.fixture
def serve():
    """Start a server on loopback with the given handler class, and return its address."""
    servers = []

    def start(handler):
        quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), quiet)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("needs Chromium on the PATH, or named by CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a page. Any request off the disk, missing file or script error fails the test."""
    faults, pages = [], []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(path, width=1440, scheme="light"):
        page = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
        pages.append(page)
        page.route(lambda url: not url.startswith(("file:", "data:")), block)
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(path.as_uri())
        page.evaluate("document.fonts.ready")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def book(tmp_path_factory):
    """Built from recorded tables alone, so a step whose source has changed fails here."""
    if built := os.environ.get("BUILT_BOOK"):
        return Path(built).resolve()
    folder = tmp_path_factory.mktemp("book")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CAUSALPREF_DATA", "CAUSALPREF_CACHE", "HF_HOME"):
            patch.setenv(name, str(folder / "nothing here"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        assert main(["book", "--out", str(folder / "html")]) == 0
    return folder / "html"
