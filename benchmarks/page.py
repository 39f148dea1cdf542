"""How the bench page responds during a fast stream, with 100,000 scans in its history. Needs chromium."""

import re
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from ramanlive.station.store.database import Store

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

from browsing import add_old_scans, chromium, link, result, visiting
from rig import service_process

STREAM = {"sample": "fast", "exposure_s": 0.008, "accumulations": 1, "count": 100_000}
WATCH_S = 20
# An input event waits for the main thread as a timer does.
LATENESS_MS = """async (seconds) => {
    const lateness = [], end = performance.now() + 1000 * seconds;
    while (performance.now() < end) {
        const due = performance.now() + 20;
        await new Promise((resolve) => setTimeout(resolve, 20));
        lateness.push(performance.now() - due);
    }
    return lateness;
}"""
CLICK_TO_TEXT_MS = """async (node, text) => {
    const start = performance.now();
    node.click();
    do await new Promise(requestAnimationFrame); while (!document.body.textContent.includes(text));
    return performance.now() - start;
}"""


def click_to_text(name: str, target: Locator, text: str) -> None:
    print(f"{name}: {target.evaluate(CLICK_TO_TEXT_MS, text):.0f} ms")


def search(page: Page, text: str) -> None:
    started = time.perf_counter()
    page.get_by_label("Search").fill(text)
    page.locator("tbody a", has_text=text).wait_for()
    print(f"Search for the oldest scan: {1000 * (time.perf_counter() - started):.0f} ms")


def main(folder: Path) -> None:
    (folder / "demo.marker").touch()
    with closing(Store(folder)) as store:
        add_old_scans(store, 100_000)
    with (
        service_process("demo", "--no-browser", "--data-dir", folder) as client,
        chromium() as browser,
        visiting(browser, client.link) as page,
    ):
        expect(result(page)).to_contain_text("Ready")
        scan_url = client.post("/v1/scans", json=STREAM).headers["location"]
        expect(page.get_by_text(re.compile(r"Spectrum \d{3,} of"))).to_be_visible()
        drawn = []
        page.on("request", lambda request: drawn.append(request.url.endswith("/spectrum")))
        before, started = client.get(scan_url).json()["done"], time.perf_counter()
        lateness_ms = page.evaluate(LATENESS_MS, WATCH_S)
        elapsed_s = time.perf_counter() - started
        print(f"Stream: {(client.get(scan_url).json()['done'] - before) / elapsed_s:.0f} spectra/s")
        print(f"Drawn: {sum(drawn) / elapsed_s:.1f} spectra/s")
        usual_ms = statistics.quantiles(lateness_ms, n=20)[-1]
        print(f"Main thread's delay: 95% under {usual_ms:.0f} ms, worst {max(lateness_ms):.0f} ms")
        click_to_text("Open History", page.get_by_role("link", name="History"), "old 099999")
        click_to_text("Turn a page", page.get_by_role("button", name="Older"), "old 099940")
        search(page, "old 000000")
        link(page, "Diagnose").click()
        click_to_text("Stop, to laser shown off", page.get_by_role("button", name="Stop"), "Laser off")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
