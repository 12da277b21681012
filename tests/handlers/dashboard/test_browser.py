"""The dashboard in a real Chromium."""

import re
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

import pytest

from tests.flows.diagnosis.ci import failing, on_pull, project, propose
from tests.handlers.dashboard import sample, site
from tests.handlers.dashboard.story import POLICY, Story

pytestmark = [
    pytest.mark.slow,
    pytest.mark.browser,
    pytest.mark.skipif(not site.CHROMIUM, reason="Chromium is not installed"),
]

IN_A_LOG = '</mark></pre>"><img src=x onerror="window.ran=1"><script>window.ran=1</script>'
BRANCH = "release/<img/src=x/onerror=window.ran=1><script>window.ran=1</script>"
INTRUDERS = "[window.ran, document.querySelectorAll('script, img, [onerror]').length]"


@pytest.fixture
def browser():
    """Ask for it last: DBOS takes no calls while Playwright's event loop is open."""
    with site.chromium() as launched:
        yield launched


@pytest.fixture
def overview(sheriff):
    """Its address, for a repository where CI has failed and a pick was made, both with HTML."""
    sheriff.configure("dashboard: {public: true}")
    repo = project(sheriff)
    repo.create_branch(BRANCH, "main")
    pull = propose(repo)
    on_pull(pull, failing(error=f"ValueError: {IN_A_LOG}"), job=f"test {IN_A_LOG}")
    pull.merge()
    sheriff.settle()
    assert sheriff.ask(pull, "!cherry-pick --onto release/*").startswith("Created branch")
    return f"{sheriff.url}/?repo={repo.full_name}"


def test_html_in_a_log_and_in_a_branch_name_stays_text_without_the_policy(overview, browser):
    page = browser.new_page(bypass_csp=True)
    page.goto(overview)
    assert IN_A_LOG in page.inner_text(".failures")
    assert page.evaluate(INTRUDERS) == [None, 0]

    page.goto(urljoin(overview, page.get_attribute(".failures .lead", "href")))
    assert page.inner_text("mark").strip().endswith(f"ValueError: {IN_A_LOG}")
    assert page.evaluate(INTRUDERS) == [None, 0]

    page.click("nav >> text=Releases")
    assert page.inner_text("h2") == BRANCH
    assert page.evaluate(INTRUDERS) == [None, 0]

    # Had either got through, this test would have seen it.
    for html in (IN_A_LOG, BRANCH):
        page.evaluate(
            "html => { window.ran = null; document.body.replaceChildren("
            "document.createRange().createContextualFragment(html)) }",
            html,
        )
        assert page.evaluate(INTRUDERS) == [1, 2]


def test_it_works_on_a_phone_behind_a_password_with_no_script_or_other_request(
    idle_service, store, browser
):
    sample.fill(store, 60, days=10)
    login = {"username": "anyone", "password": "sésame 鍵"}
    environment = replace(idle_service.environment, dashboard_password=login["password"])
    phone = {"width": 360, "height": 700}
    page = browser.new_page(viewport=phone, java_script_enabled=False, http_credentials=login)
    requests = []
    page.on("request", lambda request: requests.append(request.resource_type))

    def fits():
        return page.evaluate("document.documentElement.scrollWidth") == phone["width"]

    with site.served(replace(idle_service, environment=environment)) as url:
        page.goto(url)
        colour = "getComputedStyle(document.querySelector('rect.c1')).fill"
        assert page.evaluate(colour) == "rgb(59, 111, 182)"  # the policy lets the style in
        assert fits()

        page.goto(f"{url}/failures")
        page.select_option("[name=cause]", label="Test failure")
        with page.expect_navigation():
            page.press("main button", "Enter")
        assert set(page.locator(".lead").all_inner_texts()) == {"Test failure"}

        page.goto(url + page.get_attribute("tr:has-text('Confirmed') .lead", "href"))
        assert "4/4 fail" in page.inner_text(".figures")
        assert fits()
    assert set(requests) == {"document"}


@pytest.fixture
def story(sheriff):
    told = Story(sheriff).tell()
    sheriff.set_policy(told.repo, f"{POLICY}dry_run: true")
    sheriff.ask(told.innocent, "!diagnose")
    sheriff.set_policy(told.repo, POLICY)
    return told


def test_the_on_call_finds_the_culprit_by_keyboard_and_every_page_fits_a_phone(story, browser):
    home = f"{story.sheriff.url}/?repo={story.repo.full_name}"
    page = browser.new_page(viewport={"width": 360, "height": 700}, java_script_enabled=False)

    def tab_to(selector):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("css => document.activeElement.matches(css)", selector):
                assert (
                    page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                )
                return
        raise AssertionError(f"No Tab reaches {selector}")

    def enter():
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto(home)
    assert page.inner_text(".status h2") == "main is red"
    assert story.culprit.title in page.inner_text(".culprit")
    assert f"Revert #{story.revert.number} is open" in page.inner_text(".breakage")
    start, end = page.locator(".breakage a.mono .ends > span").all()
    assert start.evaluate("e => e.scrollWidth > e.clientWidth")
    assert end.inner_text().endswith("_cuda_float16")
    assert end.evaluate("e => e.getBoundingClientRect().right") < 360

    tab_to(".cell.failed")
    enter()
    assert f"Broken earlier by #{story.culprit.number}" in page.inner_text("dl")
    assert "result = layer_norm(row)" in page.locator(".log").first.inner_text()
    tab_to("[type=search]")
    page.keyboard.type(f"#{story.innocent.number}")
    enter()
    assert "Not reproduced" in page.inner_text(".failures")

    seen, ahead = set(), [home, home.replace("/?", "/search?q=norm&")]
    for address in ahead:
        if (kind := re.sub(r"\d+$", "", urlsplit(address).path)) not in seen:
            seen.add(kind)
            assert page.goto(address).status == 200, address
            assert page.evaluate("document.documentElement.scrollWidth") == 360, address
            ahead += page.evaluate(
                "[...document.querySelectorAll('a[href^=\"/\"]')].map(a => a.href)"
            )
    assert len(seen) == 14  # every route
