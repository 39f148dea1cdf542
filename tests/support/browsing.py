"""Drive the bench page in Chromium."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

DESKTOP = {"viewport": {"width": 1366, "height": 768}}
TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}
PATIENCE_MS = 30_000
# Without a graphics card, Chromium would emulate one, slowly.
CHROMIUM_OPTIONS = ["--disable-background-networking", "--disable-gpu"]

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def visiting(browser, link, *, screen=DESKTOP, expected=()):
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
        page.goto(link)
        yield page
    finally:
        context.close()
        for error in errors:
            print(error)  # It may explain a test that fails before the check below.
    failed_request = "Failed to load resource"
    assert [
        e for e in errors if not (e.startswith(failed_request) and any(part in e for part in expected))
    ] == []
    assert origins - {""} == {urlsplit(link).netloc}


def result(page):
    return page.get_by_role("status")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(str(text))


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)


def place(page, name):
    with page.expect_response("**/v1/simulator"):
        choose(page, "Under the objective", name)


def scan(page, sample, spectra=1):
    """Returns once the scan's last diagnosis is on show."""
    page.get_by_label("Sample").fill(sample)
    fill(page, "Spectra", spectra)
    page.get_by_role("button", name="Scan").click()
    expect(result(page)).to_have_attribute("aria-busy", "false")
    if spectra > 1:
        expect(page.get_by_text(f"Spectrum {spectra} of {spectra}")).to_be_visible()


def traces(page, description):
    """What plotly has drawn in a chart, by trace name."""
    canvas = page.get_by_role("group", name=description).locator(".canvas")
    expect(canvas).to_be_visible()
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
