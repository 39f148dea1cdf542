"""Generated runs of keys, barcodes, clicks and reloads."""

import os
import random
import re
from contextlib import suppress

import pytest
from browsing import Keyboard, scans, visiting
from playwright.sync_api import Error, expect
from rig import eventually, serving, sim_station

pytestmark = pytest.mark.usefixtures("no_plots")

SEEDS = range(int(os.environ.get("RAMANLIVE_PAGE_RUNS", 2)))
STEPS = 60
# Each look at a result card is noted in the page itself, so that none is missed between two steps.
WATCH_RESULTS = """
const fetched = window.fetch;
window.fetch = async (...call) => {
    const reply = await fetched(...call);
    await new Promise((resolve) => setTimeout(resolve, Math.random() < 0.2 ? 150 : 0));
    return reply;
};
new MutationObserver(() => {
    const card = document.querySelector(".result[aria-busy=false]");
    if (!card) return;
    const report = document.querySelector(".specimen a").search;
    const text = (selector) => document.querySelector(selector)?.textContent ?? "";
    const typed = document.querySelector(".entry input")?.value.trim() ?? "";
    const look = [text(".subject"), text(".headline"), report, typed, text(".strip:not([hidden])")];
    if (window.last !== (window.last = JSON.stringify(look))) window.note(look);
}).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
"""
# Everything but Arm, and what changes the laser's surroundings for good.
CONTROLS = (
    ":is(header, main) :is(input:not([type=file]), button, summary, nav a, tbody a):visible"
    ":not(:text-is('Arm'), :text-is('Erase for good'), :text-is('Accept'), :text-is('Train'), :disabled)"
)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_result_is_shown_under_a_wrong_id_and_nothing_arms_the_laser(browser, tmp_path, seed):
    chance, looks, barcodes = random.Random(seed), [], []
    with (
        sim_station(tmp_path, time_scale=2) as station,
        serving(station) as client,
        visiting(browser, client.link, expected=["409", "422", "net::ERR_ABORTED"]) as page,
    ):
        keys, arms = Keyboard(page), [1]
        page.expose_function("note", looks.append)
        page.add_init_script(WATCH_RESULTS)
        page.reload()

        def read_barcode():
            barcodes.append(chance.choice(["S{:04}", "{:04}", "24S-{}"]).format(len(barcodes) + 1))
            keys.read(barcodes[-1], chance.choice(["\n", "\n", "\n\n", "\t\n"]))

        def click():
            controls = page.locator(CONTROLS)
            control = controls.nth(chance.randrange(controls.count() or 1))
            # It may have gone by now, or lie under a menu.
            with suppress(Error):
                chance.choice([control.click, control.click, control.dblclick])(timeout=1000)

        def stop_and_read_at_the_power():
            page.get_by_role("button", name="Stop", exact=True).click()
            page.get_by_label("Laser power").fill("20")
            chance.choice([page.get_by_label("Laser power"), page.get_by_role("button", name="Arm")]).focus()
            read_barcode()
            keys.type("\n")
            assert not client.get("/v1/status").json()["laser"]["armed"]
            arms.append(client.post("/v1/laser/arm", json={"power_mw": 50}))

        def wait_for_the_bench():
            client.post("/v1/simulator", json={"sample": chance.choice(["healthy", "high grade"])})
            if (running := station.scans.running) and chance.random() < 0.5:
                client.post(f"/v1/scans/{running.id}/abort")
            page.wait_for_timeout(700)

        def scan_a_slide():
            page.get_by_role("link", name="Diagnose").click()
            if running := station.scans.running:
                client.post(f"/v1/scans/{running.id}/abort")
            page.get_by_label("Spectra", exact=True).fill(chance.choice("123"))
            read_barcode()
            if chance.random() < 0.3:
                read_barcode()
            with suppress(Error):
                page.wait_for_selector(".result[aria-busy=false]", timeout=5000)

        steps = {
            scan_a_slide: 5,
            read_barcode: 6,
            click: 5,
            lambda: keys.type(chance.choice(["2", "x", "\n", "\t", "\n\n", "3\n"])): 3,
            lambda: page.get_by_role("link", name="Diagnose").click(): 2,
            wait_for_the_bench: 3,
            stop_and_read_at_the_power: 1,
            page.reload: 1,
        }
        for step in chance.choices(list(steps), list(steps.values()), k=STEPS):
            step()

        client.post("/v1/stop")
        eventually(lambda: not station.scans.running)
        expect(page.get_by_text("Laser off, disarmed")).to_be_visible()
        audit = client.get("/v1/audit").json()["items"]
        assert sum(each["action"] == "laser.arm" for each in audit) == len(arms)

        for each in scans(client):
            # An id is one whole barcode, or was typed by hand.
            assert (
                each["sample"] in barcodes
                or not re.search(r"\d{4}|S", each["sample"])
                or edited(each, barcodes)
            )
        print(len(barcodes), "barcodes,", len(scans(client)), "scans,", len(looks), "results seen")
        assert len(looks) >= 3
        for subject, headline, report, typed, strip in looks:
            assert typed in ("", subject) or strip.startswith(f"Next: {typed}.")
            if headline not in ("Refused", "Withdrawn"):
                assert client.get(f"/v1/specimens{report}").json()["sample"].casefold() == subject.casefold()


def edited(scan, barcodes):
    """Keys typed straight after a barcode that nothing has used yet may extend it."""
    return any(re.fullmatch(f"{barcode}[23x]+", scan["sample"]) for barcode in barcodes)
