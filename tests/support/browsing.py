"""Drive the bench page in Chromium."""

import itertools
import re
import shutil
import time
from contextlib import contextmanager
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"viewport": {"width": 1366, "height": 768}}
TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}
PATIENCE_MS = 60_000
# The headless shell is Chromium without its own windows, which cost as much as the page does.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

# A plot learns of its new size only after a frame, so the page must be idle in two.
_AT_REST = """async (patienceMs) => {
    const deadline = performance.now() + patienceMs;
    for (let idle = 0; idle < 2; idle = document.documentElement.hasAttribute("data-busy") ? 0 : idle + 1) {
        if (performance.now() > deadline) throw new Error("the page never comes to rest");
        await new Promise(requestAnimationFrame);
    }
}"""
_HOLD_TIMERS = """() => {
    const [set, released] = [setTimeout, Promise.withResolvers()];
    window.setTimeout = (action, delayMs) => set(() => released.promise.then(action), delayMs);
    return () => released.resolve((window.setTimeout = set));
}"""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    if (path := next(filter(None, map(shutil.which, BROWSERS)), None)) is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        # Without a graphics card, Chromium would emulate one, slowly.
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-gpu"]
        )


@contextmanager
def visiting(browser, address, *, screen=DESKTOP, expected=()):
    """A page that must log no error and reach no other origin.

    Chromium itself logs each failed request. `expected` names the failures that a test brings about.
    """
    context = browser.new_context(**screen, locale="en-GB")
    context.set_default_timeout(PATIENCE_MS)
    errors, origins = [], set()
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    context.on("request", lambda request: origins.add(urlsplit(request.url).netloc))
    try:
        page = context.new_page()
        page.goto(address)
        rest(page)
        yield page
    finally:
        context.close()
        for error in errors:
            print(error)  # It may explain a test that fails before the check below.
    failed_request = "Failed to load resource"
    assert [
        e for e in errors if not (e.startswith(failed_request) and any(part in e for part in expected))
    ] == []
    assert origins - {""} == {urlsplit(address).netloc}


def rest(page):
    """Wait until the page is connected, shows the view of its address, and has done all that it knows of.

    Needed before any check that does not wait by itself, or that something did not happen.
    """
    page.evaluate(_AT_REST, PATIENCE_MS)


def reload(page):
    page.reload()
    rest(page)


def open_record(page, scan):
    page.goto(urljoin(page.url, f"#record/{scan['id']}"))
    rest(page)


def failing(expected):
    """Marks a test whose `page` may log failed requests with these words."""
    return pytest.mark.parametrize("page", [expected], indirect=True, ids=[""])


def scans(client, kind="scan"):
    """Oldest first."""
    return client.get("/v1/scans", params={"kind": kind, "limit": 1000}).json()["items"][::-1]


def samples(client):
    return [each["sample"] for each in scans(client)]


def result(page):
    return page.get_by_role("status")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).first


def go(page, name):
    link(page, name).click()
    rest(page)


def unfold(page, name):
    rest(page)
    page.locator("summary", has_text=re.compile(f"^{name}$")).click()


def drop(page, zone, *files):
    """Each file is a name and its text or bytes."""
    page.get_by_label(zone).set_input_files(
        [
            {
                "name": name,
                "mimeType": "text/plain",
                "buffer": data.encode() if isinstance(data, str) else data,
            }
            for name, data in files
        ]
    )


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(str(text))


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)


def place(page, name):
    with page.expect_response("**/v1/simulator"):
        choose(page, "Under the objective", name)


def acquire(page, task, outcome):
    choose(page, "Task", task)
    press(page, "Acquire")
    expect(page.locator(".review")).to_contain_text(outcome)
    rest(page)


def expect_verdict(page, sample):
    expect(page.locator(".result[aria-busy=false] .subject")).to_have_text(sample)
    rest(page)


def scan(page, sample, spectra=1):
    """Returns once the scan has ended and its verdict is on show."""
    page.get_by_label("Sample").fill(sample)
    fill(page, "Spectra", spectra)
    page.get_by_label("Until sure").uncheck()
    page.get_by_role("button", name="Scan").click()
    expect_verdict(page, sample)


class Keyboard:
    """Keys and clicks with time stamps of their own: a busy machine cannot turn a reader into a typist."""

    NAMED = {"\n": ("Enter", 13, "\r"), "\t": ("Tab", 9, ""), " ": (" ", 32, " ")}  # noqa: RUF012

    def __init__(self, page):
        self._page = page
        self._session = page.context.new_cdp_session(page)
        self._clock_s = 0

    def _pause(self):
        self._clock_s = max(self._clock_s, time.time()) + 2

    def click(self, x, y, times):
        self._pause()
        for count, kind in itertools.product(range(1, times + 1), ("mousePressed", "mouseReleased")):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": count}
            self._session.send("Input.dispatchMouseEvent", event | {"timestamp": self._clock_s})

    def send(self, text, key_s):
        self._pause()
        for character in text:
            key, code, typed = self.NAMED.get(character, (character, 0, character))
            event = {"key": key, "windowsVirtualKeyCode": code, "timestamp": self._clock_s}
            self._session.send("Input.dispatchKeyEvent", event | {"type": "keyDown", "text": typed})
            self._session.send("Input.dispatchKeyEvent", event | {"type": "keyUp"})
            self._clock_s += key_s

    def type(self, text):
        self.send(text, 0.12)

    def read(self, barcode, ending="\n"):
        """A reader is done before any timer that its first key sets."""
        release = self._page.evaluate_handle(_HOLD_TIMERS)
        self.send(barcode + ending, 0.008)
        release.evaluate("release => release()")


def traces(page, description):
    """What plotly has drawn in a chart, by trace name."""
    canvas = page.get_by_role("group", name=description).locator(".canvas")
    expect(canvas).to_be_visible()
    rest(canvas.page)
    return canvas.evaluate(
        "node => Object.fromEntries(node.data.map((trace, index) => [trace.name ?? index, trace]))"
    )


def reading(page, name):
    """One value of the bar that shows the bench's state."""
    return page.get_by_role("region", name="Bench").locator(f"dt:text-is('{name}') + dd")


def add_old_scans(store, count):
    """Rows for History to list, named "old 000000" and so on. They bypass the audit log, for speed."""
    ending = '{"done": 1, "refused": 0, "labels": {"healthy": 1}}'
    with store.transaction("tester") as writer:
        writer.connection.executemany(
            "INSERT INTO scans (at, operator, kind, sample, request, total, state, finished_at, result)"
            " VALUES (?1, 'tester', 'scan', ?2, '{}', 1, 'completed', ?1, ?3)",
            ((writer.at, f"old {number:06}", ending) for number in range(count)),
        )
