"""The system's Chromium, kept to files and loopback."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback, "--no-proxy-server"])


@contextmanager
def quiet_tab(browser):
    """A tab whose pages may ask for nothing, and may raise no error or dialog."""
    tab, noises = browser.new_page(), []
    tab.on(
        "request",
        lambda request: urlsplit(request.url).scheme in ("file", "data") or noises.append(request.url),
    )
    for event in ("pageerror", "dialog", "console"):
        tab.on(event, lambda noise: noises.append(noise))
    yield tab
    tab.close()
    assert noises == []
