import os
import time

import pytest
from rig import TOKEN, client_of, serving, sim_station

from ramanlive.station.tokens import MAX_SIGN_INS_PER_TOKEN, SIGN_IN_LIFETIME_S, Tokens


@pytest.fixture
def station(tmp_path):
    with sim_station(tmp_path, ready=False) as running:
        yield running


@pytest.fixture
def owner(station):
    with serving(station) as client:
        yield client


@pytest.fixture
def browser(owner):
    with client_of(owner.base_url, None) as client:
        yield client


def is_let_in(owner, cookies):
    with client_of(owner.base_url, None, cookies=cookies) as copy:
        return copy.get("/v1/status").status_code == 200


def test_the_printed_link_works_once_and_gives_a_secret_of_its_own(owner, browser, station):
    cookie = browser.get(owner.printed_link).headers["set-cookie"]
    assert {"httponly", "samesite=strict"} <= set(cookie.lower().split("; "))
    assert TOKEN not in cookie + owner.printed_link
    assert browser.get("/v1/session").json()["name"] == "owner"
    [secret] = browser.cookies.values()
    assert secret not in (station.settings.data_dir / "sign-ins.json").read_text()
    assert browser.get(owner.printed_link).status_code == 303
    with client_of(owner.base_url, None) as second:
        again = second.get(owner.printed_link)
    assert (again.status_code, "expired" in again.text, "set-cookie" in again.headers) == (401, True, False)


def test_a_wrong_link_does_not_use_up_the_right_one_and_an_old_one_says_so(owner, browser, monkeypatch):
    assert "set-cookie" not in browser.get("/?token=wrong").headers
    with monkeypatch.context() as later:
        later.setattr("ramanlive.api.sign_in.CODE_LIFETIME_S", 0)
        assert "expired" in browser.get(owner.printed_link).text
    assert "set-cookie" in browser.get(owner.printed_link).headers


def test_signing_out_ends_every_copy_of_the_cookie_and_no_other(owner, browser):
    browser.get(owner.printed_link)
    owner.post("/v1/session")
    copied = dict(browser.cookies)
    # A sign-in cannot make another that would outlive it.
    browser.post("/v1/session")
    assert dict(browser.cookies) == copied
    browser.delete("/v1/session")
    assert (is_let_in(owner, copied), is_let_in(owner, dict(owner.cookies))) == (False, True)
    assert TOKEN not in owner.cookies.values()


def test_the_command_line_counts_and_ends_sign_ins(owner, browser, station, cli):
    def token(*arguments):
        return cli("token", *arguments, "--data-dir", station.settings.data_dir).out.strip()

    def signed_in(secret):
        return dict(browser.get("/", params={"token": secret}).cookies)

    night = token("create", "night shift")
    cookies = [signed_in(secret) for secret in (TOKEN, night, night, token("create", "day shift"))]
    assert "night shift  (browsers signed in: 2)" in token("list")
    token("sign-out", "owner")
    assert [is_let_in(owner, each) for each in cookies] == [False, True, True, True]
    token("sign-out", "day shift")
    assert [is_let_in(owner, each) for each in cookies] == [False, True, True, False]
    token("revoke", "night shift")
    token("create", "night shift")
    assert not is_let_in(owner, cookies[1])
    last = signed_in(TOKEN)
    token("sign-out")
    assert (is_let_in(owner, last), owner.get("/v1/status").status_code) == (False, 200)


def test_a_sign_in_outlives_a_restart_but_not_its_token_its_month_or_its_hundredth_successor(
    tmp_path, monkeypatch
):
    sign_in = (tokens := Tokens(tmp_path, "first")).sign_in("first")
    assert Tokens(tmp_path, "first").identify(sign_in).name == "owner"
    assert Tokens(tmp_path, "second").identify(sign_in) is None
    with monkeypatch.context() as later:
        later.setattr("time.time", lambda now=time.time: now() + SIGN_IN_LIFETIME_S)
        assert tokens.identify(sign_in) is None
    newer = [tokens.sign_in("first") for _ in range(MAX_SIGN_INS_PER_TOKEN)]
    assert (tokens.identify(sign_in), tokens.identify(newer[0]).name) == (None, "owner")


def test_systemds_journal_gets_no_sign_in_link(station, monkeypatch):
    output = os.fstat(1)
    monkeypatch.setenv("JOURNAL_STREAM", f"{output.st_dev}:{output.st_ino}")
    with serving(station) as client:
        assert client.printed_link == str(client.base_url)
