"""The dashboard in a real Chromium."""

from dataclasses import replace
from urllib.parse import urljoin

import pytest

from tests.flows.diagnosis.ci import failing, on_pull, project, propose
from tests.handlers.dashboard import sample, site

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
            page.press("button", "Enter")
        assert set(page.locator(".lead").all_inner_texts()) == {"Test failure"}

        page.goto(url + page.get_attribute(".lead", "href"))
        assert "4/4 fail" in page.inner_text(".figures")
        assert fits()
    assert set(requests) == {"document"}
