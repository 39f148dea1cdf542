from types import SimpleNamespace

import httpx2

from ramanlive.cli.service._waiting_page import WaitingPage
from ramanlive.station.demo.kept import demo_alignment, demo_model


def test_the_waiting_page_shows_each_step_then_leads_only_its_own_browser_on():
    page = WaitingPage()
    with httpx2.Client(trust_env=False) as browser:
        page.step = "Training <now>"
        assert "Training &lt;now&gt;" in browser.get(page.url).text
        page.link = "http://127.0.0.1:1/?token=once"
        assert browser.get(page.url.removesuffix(page.path)).status_code == 404
        assert browser.get(page.url).headers["location"] == page.link


def test_the_demos_model_is_trained_once_and_again_if_its_copy_is_damaged(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(
        "ramanlive.station.demo.kept.platformdirs", SimpleNamespace(user_cache_path=lambda *_: tmp_path)
    )
    model = demo_model(said.append)
    steps = len(said)
    assert (demo_model(said.append), len(said)) == (model, steps)
    (kept,) = tmp_path.glob("*.rlm")
    kept.write_bytes(model[:100])
    alignment = demo_alignment()
    kept.with_suffix(".json").write_text("{")
    assert demo_model(said.append) == model == kept.read_bytes()
    assert len(said) == 2 * steps > 0
    assert demo_alignment() == alignment
