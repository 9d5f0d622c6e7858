"""The page as a user starts it, and a real Chromium."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@dataclass
class Server:
    address: str
    folder: Path  # where it was started
    process: subprocess.Popen


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    command = [sys.executable, "-m", "simlab", "app", "--no-browser"]
    with (folder / "errors.txt").open("w") as errors:
        process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True
        )
    with process:
        yield Server(process.stdout.readline().strip(), folder, process)
        process.terminate()
    assert "Traceback" not in (folder / "errors.txt").read_text()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("the page is tested in Chromium, which is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, server):
    """A tab on the first screen. Whatever it asks for must be behind the launch's token."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(60_000)
    asked, faults = [], []
    context.on("request", lambda request: asked.append(request.url))
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("dialog", lambda dialog: faults.append(dialog.message))
    tab = context.new_page()
    tab.goto(server.address)
    yield tab
    context.close()
    assert not faults
    assert [url for url in asked if not url.startswith((server.address, "data:", "blob:"))] == []
