"""Headless Chromium. A test module gets `page` with `pytest_plugins = ["rig.browser"]`."""

import os
import shutil

import pytest

_CHROMIUM = shutil.which("chromium")
_IN_CI = os.environ.get("CI") == "true"
_OFF_THE_NETWORK = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_PATIENCE_MS = 30_000


@pytest.fixture
async def page(home):
    """A Playwright page that reaches only 127.0.0.1. An uncaught error in its scripts fails the test."""
    if not _CHROMIUM:
        (pytest.fail if _IN_CI else pytest.skip)("chromium is not installed: put it on PATH")
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=_PATIENCE_MS)
    errors = []
    async with async_playwright() as playwright:
        arguments = ["--disable-gpu", *_OFF_THE_NETWORK]
        async with await playwright.chromium.launch(executable_path=_CHROMIUM, args=arguments) as browser:
            page = await browser.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            yield page
    assert not errors
