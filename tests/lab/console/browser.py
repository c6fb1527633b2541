"""Debian's Chromium, driven by Playwright, and axe-core to judge what it shows."""

import base64
import hashlib
import os
import re
import shutil
import tarfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.lab import apt

AXE = "4.14.1"
AXE_SHA512 = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
WIDE, NARROW = {"width": 1360, "height": 860}, {"width": 390, "height": 800}
LOOKS = [("wide", "light"), ("wide", "dark"), ("narrow", "light"), ("narrow", "dark")]
PATIENCE = 60_000
# It is to contact nothing but the server under test.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    if not shutil.which("chromium"):
        apt.install("chromium", "fonts-dejavu-core")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield browser
        browser.close()


def axe_source(cache: Path) -> str:
    cache.mkdir(exist_ok=True)
    archive = cache / f"axe-core-{AXE}.tgz"
    if not archive.exists():
        if not shutil.which("npm"):
            apt.install("npm")
        apt.run("npm", "pack", "--silent", f"axe-core@{AXE}", cwd=cache)
    assert base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode() == AXE_SHA512
    with tarfile.open(archive) as package:
        return package.extractfile("package/axe.min.js").read().decode()


class Console:
    """One person's tab. `errors` gathers all that the browser complains of, and `answers` all that it was sent."""

    def __init__(self, browser, axe, url):
        self.url, self.errors, self.answers, self._axe = url, [], [], axe
        # A test that uses TLS has made its own certificate.
        self.context = browser.new_context(viewport=WIDE, reduced_motion="reduce", ignore_https_errors=True)
        self.context.set_default_timeout(PATIENCE)
        self.page = self.context.new_page()
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(f"{error}\n{error.stack}"))
        self.page.on("request", lambda it: it.url.startswith(url) or self.errors.append(f"it asked for {it.url}"))
        self.page.on("requestfinished", lambda request: self.answers.append(request))

    def log_in(self, token, address=""):
        self.page.goto(f"{self.url}/{address}")
        self.page.get_by_label("Token").fill(token)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("navigation", name="Sections")).to_be_visible()
        return self

    def open(self, address):
        self.page.goto(f"{self.url}/{address}")
        self.settle()

    def settle(self):
        """Until nothing is loading, and the hosts have been seen as they are now."""
        self.page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
        waiting = "main .loading, main .stale, main .empty .icon-busy, .freshness .icon-busy, dialog .loading"
        expect(self.page.locator("main h1")).to_be_visible()
        expect(self.page.locator(waiting)).to_have_count(0)

    def card(self, title):
        return self.page.get_by_role("region", name=title)

    def button(self, name):
        """The one in the dialog, if one is open."""
        return self.page.locator("dialog, body:not(:has(dialog))").get_by_role("button", name=name, exact=True)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def row(self, name):
        """The row of a table that this names."""
        header = self.page.get_by_role("rowheader", name=re.compile(rf"^{re.escape(name)}(\s|$)".replace("/", r"\/")))
        return self.page.get_by_role("row").filter(has=header)

    def order(self, name, confirm, typed="", tick=""):
        """Press a button, and confirm the dialog that it opens."""
        self.button(name).click()
        if tick:
            self.dialog.get_by_label(tick).check()
        if typed:
            self.dialog.get_by_label("to confirm").fill(typed)
        self.button(confirm).click()

    def ordered(self, *given, **more):
        """The same, for an order that is taken."""
        self.order(*given, **more)
        expect(self.dialog).to_have_count(0)

    def request(self, title):
        """The line of the newest request with this title."""
        return self.card("Requests").get_by_role("listitem").filter(has_text=title).first

    def look_again(self):
        with self.page.expect_response(lambda it: it.request.method == "POST" and it.url.endswith("/v1/status")):
            self.button("Look again").click()

    def expected(self, *texts):
        """Take these off the errors. The browser logs each refusal by the server as one."""
        for text in texts:
            assert any(text in error for error in self.errors), self.errors
        self.errors[:] = [error for error in self.errors if not any(text in error for text in texts)]

    def audit(self, name=""):
        """No finding of axe's, and nothing wider than the window. With MOORAGE_SCREENSHOTS, a picture is kept there."""
        self.picture(name)
        if name and os.environ.get("MOORAGE_SCREENSHOTS"):
            self._other_looks(name)
        if not self.page.evaluate("Boolean(window.axe)"):
            self.context.new_cdp_session(self.page).send("Runtime.evaluate", {"expression": self._axe})
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then((it) => it.violations)")
        findings = [
            f"{it['id']}: {[(node['html'], node['failureSummary']) for node in it['nodes'][:3]]}" for it in found
        ]
        assert not findings, (name, findings)

    def _other_looks(self, name):
        if self.page.viewport_size != WIDE or "-wide-" in name:
            return
        for width, theme in reversed(LOOKS):
            self.look(width, theme)
            self.picture(f"{name}-{width}-{theme}")

    def look(self, width, theme):
        self.page.set_viewport_size({"wide": WIDE, "narrow": NARROW}[width])
        self.page.emulate_media(color_scheme=theme)

    def picture(self, name):
        overflow = self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
        if name and (folder := os.environ.get("MOORAGE_SCREENSHOTS")):
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=not self.dialog.count())
        assert overflow == 0, name

    def close(self):
        self.context.close()
        assert not self.errors, self.errors
