import html
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from solver.model.result import ClusterNote, Details
from solver.report import page
from solver.report.pictures.join_tree import fold

SCRIPT = "<script>f($^$)</script>"  # with broken mathtext in it


def whole(result):
    file = io.StringIO()
    page.write(result, file)
    return file.getvalue()


def test_a_fragment_escapes_every_name(named):
    for kind, result in named(SCRIPT).items():
        fragment = page.fragment(result)
        assert "<script" not in fragment
        assert html.escape(SCRIPT) in fragment or kind in ("plan", "tradeoff")


def test_a_fragment_without_a_picture_needs_no_matplotlib():
    code = (
        "import sys; from solver.model.result import Result; from solver.report.page import fragment;"
        "print(len(fragment(Result('solved', 'marginals', marginals={str(n): {'a': 1.0} for n in range(9999)}))),"
        "'matplotlib' in sys.modules)"
    )
    size, imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert (int(size) < 20_000, imported) == (True, "False")


def test_a_page_draws_costs_beyond_a_double(results):
    result = results["tradeoff"]
    huge = {"space": 0, "max_cluster": 3000, "log2_operations": 3000.0, "predicted_seconds": 1e299}
    result.tradeoff = [*result.tradeoff, huge, huge | {"predicted_seconds": float("inf")}]
    result.details = Details(clusters=[ClusterNote(None, 3000, 0, 2000, 3000.0, "cp-sat")])
    assert whole(result).count("<svg") == 3


@pytest.mark.parametrize("reach", [1, 30, 3000])
def test_folding_keeps_the_costliest_and_counts_the_rest(tree, reach):
    clusters = tree(3000, reach)
    nodes = fold(clusters, 10)
    for node in nodes:
        nodes += node.children
    assert len(nodes) <= 20
    assert sum(1 + node.hidden + node.skipped for node in nodes) == 3000
    assert sorted(clusters[node.cluster].size for node in nodes)[-10:] == sorted(c.size for c in clusters)[-10:]


def test_a_join_tree_of_thousands_fits_the_page(results, tree):
    for reach in (1, 300):
        text = whole(replace(results["plan"], details=Details(clusters=tree(3000, reach))))
        width, height = re.search(r'<svg.* width="([\d.]+)pt" height="([\d.]+)pt"', text).groups()
        assert float(width) <= 720
        assert float(height) <= 600


class Browser:
    """Headless Chromium, driven by its DevTools protocol over a pipe."""

    def __init__(self, process):
        self.process, self.events, self.session = process, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        data = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "the browser ended"
            data += byte
        self.events.append(json.loads(data))
        return self.events[-1]

    def call(self, method, **params):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"]["value"]

    def visit(self, path):
        """What the page put on the console, and what else it asked for."""
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
            self.receive()
        self.value("document.title")
        console = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
        urls = {e["params"]["request"]["url"] for e in self.events if e.get("method") == "Network.requestWillBeSent"}
        return [event for event in self.events if event.get("method") in console], urls - {path.as_uri()}


@pytest.fixture
def browser(tmp_path):
    if os.name == "nt":
        pytest.skip("the browser's pipe needs a POSIX shell")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={tmp_path / 'profile'}", "--no-first-run"]
    flags += [f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", chromium, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


def test_a_browser_shows_names_as_text_with_no_error_and_no_request(browser, named, tmp_path):
    path = tmp_path / "control.html"
    path.write_text("<img src=missing.png><script>f()</script>")
    errors, requests = browser.visit(path)
    assert errors
    assert requests == {(tmp_path / "missing.png").as_uri()}

    results = named(SCRIPT)
    results["beliefs"].tradeoff = results["tradeoff"].tradeoff
    for kind in ("beliefs", "diagnosis", "schedule"):
        path = tmp_path / f"{kind}.html"
        path.write_text(whole(results[kind]), encoding="utf-8")
        assert browser.visit(path) == ([], set())
        shown = "[...document.querySelectorAll('svg')].filter(chart => chart.checkVisibility())"
        assert browser.value(f"[document.scripts.length, {shown}.length]") == [0, 3]
        assert SCRIPT in browser.value("document.querySelector('section').innerText")
    assert SCRIPT in browser.value("document.querySelector('svg').textContent")
