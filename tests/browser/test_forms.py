"""What every ordinary form shares, on pages with the real frame and made-up contents."""

import re
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from tests.browser.steps import HAND, press, press_twice
from tests.support.server import wait_for

FORM = '<form method="post" action="/sent" {}><button name="pick" value="b">Send</button></form>'


@pytest.fixture
def form_page(new_page, server):
    """Signed out, since signing in is a form too. `posts` are held until the test answers them."""
    page = new_page(server)
    frame = page.request.get("/sign-in").text()
    page.posts = []
    page.framed = lambda html: {
        "content_type": "text/html",
        "body": re.sub(r"(?s)(<main.*?>).*</main>", rf"\1{html}</main>", frame),
    }
    page.route("**/sent", lambda route: page.posts.append(route))

    def show(attributes=""):
        page.route("**/form", lambda route: route.fulfill(**page.framed(FORM.format(attributes))))
        page.goto("/form")
        return page

    return show


def posted(page, count):
    wait_for(lambda: page.wait_for_timeout(20) or len(page.posts) >= count, 10)
    page.wait_for_timeout(HAND)
    return [dict(parse_qsl(route.request.post_data)) for route in page.posts]


def test_a_double_press_sends_once_and_the_form_works_again_after_back(form_page):
    page = form_page()
    press_twice(page.get_by_role("button", name="Send"))
    assert posted(page, 1) == [{"pick": "b"}]
    page.posts[0].fulfill(**page.framed("<h1>Saved</h1>"))
    expect(page.get_by_role("heading")).to_have_text("Saved")
    page.go_back()
    press_twice(page.get_by_role("button", name="Send"))
    assert len(posted(page, 2)) == 2


def test_the_second_half_of_a_double_press_presses_nothing_on_the_next_page(form_page):
    page = form_page()
    page.get_by_role("button", name="Send").hover()
    page.mouse.down()
    page.mouse.up()
    posted(page, 1)
    page.posts[0].fulfill(**page.framed(FORM.format("").replace("Send", "Erase")))
    expect(page.get_by_role("button", name="Erase")).to_be_visible()
    page.mouse.down(click_count=2)
    page.wait_for_timeout(HAND)
    page.mouse.up(click_count=2)
    assert len(posted(page, 1)) == 1
    press_twice(page.get_by_role("button", name="Erase"))
    assert len(posted(page, 2)) == 2


def test_a_form_works_after_its_question_was_declined(form_page):
    page = form_page('data-confirm="Sure?"')
    page.evaluate("const answers = [false, true]; window.confirm = () => answers.shift(); null")
    press(page, "Send")
    assert posted(page, 0) == []
    press_twice(page.get_by_role("button", name="Send"))
    assert len(posted(page, 1)) == 1


@pytest.mark.parametrize("release", ["time", "kept page"])
def test_a_form_whose_page_stays_works_again(form_page, release):
    page = form_page()
    page.clock.install()
    press_twice(page.get_by_role("button", name="Send"))
    posted(page, 1)
    with page.expect_download():
        page.posts[0].fulfill(headers={"Content-Disposition": "attachment"}, body="a,b")
    if release == "time":
        page.clock.fast_forward(5000)
    else:  # Playwright turns the back/forward cache off
        page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))")
    press_twice(page.get_by_role("button", name="Send"))
    assert len(posted(page, 2)) == 2
