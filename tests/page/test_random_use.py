"""Generated runs of keys, barcodes, clicks and reloads.

The seed also decides when scans end and which replies are late, so any machine takes the same steps.
"""

import math
import os
import random
import re

import pytest
from browsing import Keyboard, fill, go, press, reload, rest, scans, visiting
from playwright.sync_api import expect
from rig import Gate, ended, eventually, serving, sim_station

pytestmark = pytest.mark.usefixtures("no_plots")

SEEDS = range(int(os.environ.get("RAMANLIVE_PAGE_RUNS", 2)))
STEPS = 60
# Each look at a result card is noted in the page itself, so that none is missed between two steps.
WATCH_RESULTS = """
const fetched = window.fetch;
window.fetch = async (...call) => {
    const reply = await fetched(...call);
    await window.late?.promise;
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
WITHIN_REACH = """(nodes) => nodes.flatMap((node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    const middle = [x + width / 2, y + height / 2];
    return node.contains(document.elementFromPoint(...middle)) ? [middle] : [];
})"""
HEARD = """async () => {
    const { running, queued, laser } = (await import("/static/lib/events.js")).station.status;
    return [running && [running.id, running.done], queued, laser.armed];
}"""


@pytest.mark.parametrize("seed", SEEDS)
def test_no_result_is_shown_under_a_wrong_id_and_nothing_arms_the_laser(browser, tmp_path, seed):
    chance, looks, barcodes = random.Random(seed), [], []
    with (
        sim_station(tmp_path, time_scale=20) as station,
        serving(station) as client,
        visiting(browser, client.link, expected=["409", "422", "net::ERR_ABORTED"]) as page,
    ):
        keys, gate, arms = Keyboard(page), Gate(station), [1]
        page.expose_function("note", looks.append)
        page.add_init_script(WATCH_RESULTS)
        reload(page)

        def bench_is_still():
            running = station.scans.running
            return not station.scans.queued and (not running or gate.holding or running.row["kind"] == "live")

        def page_has_heard():
            status = station.status()
            running = status.running and [status.running.id, status.running.done]
            return page.evaluate(HEARD) == [running, status.queued, status.laser.armed]

        def settle():
            rest(page)
            eventually(lambda: bench_is_still() and page_has_heard())
            rest(page)

        def read_barcode():
            barcodes.append(chance.choice(["S{:04}", "{:04}", "24S-{}"]).format(len(barcodes) + 1))
            keys.read(barcodes[-1], chance.choice(["\n", "\n", "\n\n", "\t\n"]))

        def type_keys():
            keys.type(chance.choice(["2", "x", "\n", "\t", "\n\n", "3\n"]))

        def click():
            places = page.locator(CONTROLS).evaluate_all(WITHIN_REACH)
            keys.click(*places[int(chance.random() * len(places))], times=chance.choice([1, 1, 2]))

        def stop_and_read_at_the_power():
            press(page, "Stop")
            settle()
            page.get_by_label("Laser power").fill("20")
            chance.choice([page.get_by_label("Laser power"), page.get_by_role("button", name="Arm")]).focus()
            read_barcode()
            keys.type("\n")
            settle()
            assert not client.get("/v1/status").json()["laser"]["armed"]
            arms.append(client.post("/v1/laser/arm", json={"power_mw": 50}).raise_for_status())

        def measure(spectra=math.inf):
            gate.allow(spectra)
            eventually(bench_is_still)
            gate.allow(0)

        def end_the_scan():
            client.post("/v1/simulator", json={"sample": chance.choice(["healthy", "high grade"])})
            measure(chance.choice([0, 1, math.inf, math.inf]))
            if running := station.scans.running:
                client.post(f"/v1/scans/{running.id}/abort")
                ended(station, running.id)

        def with_late_replies():
            page.evaluate("void (window.late = Promise.withResolvers())")
            chance.choice([end_the_scan, read_barcode])()
            chance.choice([read_barcode, type_keys])()
            page.evaluate("window.late.resolve()")

        def scan_a_slide():
            go(page, "Diagnose")
            end_the_scan()
            settle()
            fill(page, "Spectra", chance.choice("123"))
            read_barcode()
            settle()
            chance.choice([measure, measure, with_late_replies, read_barcode])()

        steps = {
            scan_a_slide: 4,
            read_barcode: 5,
            click: 6,
            type_keys: 3,
            lambda: go(page, "Diagnose"): 2,
            end_the_scan: 3,
            with_late_replies: 3,
            stop_and_read_at_the_power: 1,
            page.reload: 1,
        }
        for step in chance.choices(list(steps), list(steps.values()), k=STEPS):
            step()
            settle()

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
