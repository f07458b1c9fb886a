"""A report, as headless Chromium shows it."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from langgap.core.report.build import write_report
from langgap.core.store.layout import Store
from tests.written_runs import Run, fill

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("The report's tests need Chromium on PATH")
    with sync_playwright() as playwright:
        # Chromium has an allocator of its own, and must not get the one that .ci/run preloads.
        env = os.environ | {"LD_PRELOAD": ""}
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE, env=env)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def store(tmp_path, warm):
    return Store(tmp_path / "processed")


@pytest.fixture
def show(browser, tmp_path):
    """Open a store's report. Any request, error or breach of the policy fails the test."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on(
        "request", lambda request: request.url.endswith("report.html") or faults.append(request)
    )
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def show(report):
        if isinstance(report, Store):
            write_report(report, tmp_path / "report.html")
            report = tmp_path / "report.html"
        page.goto(report.as_uri())
        return page

    yield show
    page.context.close()
    assert not faults


@pytest.fixture(scope="session")
def full_store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("full"))
    with Run(store) as run:
        run.ask("ar", 2, n=10, setup_id="older")
    fill(store)
    write_report(store, store.root / "report.html")
    return store


@pytest.fixture
def page(show, full_store):
    return show(full_store.root / "report.html")
