"""Serve the built book as a web host would, and watch what a browser does with it."""

import gzip
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from filelock import FileLock

from book.execute import ROOT, pages

SITE = ROOT / "_build" / "html"
PAGES = [page.relative_to(ROOT).with_suffix(".html").as_posix() for page in pages()]
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


@cache
def build():
    """Bring the site up to date. After `make html` there is little left to do.

    Of the workers of one test run only the first does, or it would rewrite what another reads.
    """
    builder, stamp = Path(sys.executable).with_name("jupyter-book"), SITE.parent / "built-for"
    this_run = os.environ.get("PYTEST_XDIST_TESTRUNUID")
    with FileLock(stamp.with_suffix(".lock")):
        if not stamp.exists() or stamp.read_text() != this_run:
            subprocess.run([builder, "build", "--quiet", ROOT], check=True)
            stamp.write_text(this_run or "")


@cache
def on_the_wire(path):
    """The size of a file as GitHub Pages sends it: compressed, unless it is a picture or font."""
    is_text = path.suffix in {".html", ".css", ".js", ".svg"}
    return len(gzip.compress(path.read_bytes(), 5) if is_text else path.read_bytes())


class Quiet(SimpleHTTPRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory=SITE)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Quiet) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


class Watch:
    """Notes a tab's errors and requests. A request to another host is blocked, and is a fault."""

    def __init__(self, tab, address):
        self.faults, self.files = [], set()
        self.address = address
        tab.route(lambda url: not url.startswith(address), self.block)
        tab.on("response", self.note)
        tab.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        tab.on("console", lambda said: said.type == "error" and self.faults.append(said.text))

    def block(self, route):
        self.faults.append(f"request to another host: {route.request.url}")
        route.abort()

    def note(self, response):
        if response.status >= 400:
            self.faults.append(f"missing: {response.url}")
        elif response.url.startswith(self.address):
            self.files.add(Path(SITE, response.url.removeprefix(self.address).split("?")[0]))

    @property
    def bytes_loaded(self):
        return sum(map(on_the_wire, self.files))
