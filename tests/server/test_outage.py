import pytest

from tests.support import services
from tests.support.pages import PASSWORD, Visitor

PAGES = "/", "/projects", "/account", "/sign-in", "/admin/", "/no-such-page"
API = "/api/chats", "/api/docs", "/api/openapi.json"


@pytest.mark.long
def test_pages_and_the_api_name_an_outage_and_work_after_it(new_server, postgresql):
    def says_so(response, kind):
        assert response.status_code == 503 and kind in response.headers["Content-Type"]
        assert "The database does not answer" in response.text
        assert str(database.port) not in response.text

    with services.own_postgresql() as database:
        server = new_server(LOOMWEB_DATABASE_URL=services.new_database(database.url)).start()
        sam = server.add_user("sam")
        browser, stranger = Visitor(server.url).accept(sam.invitation), Visitor(server.url)
        before = [browser.get(route).status_code for route in PAGES + API]

        database.stop()
        for route in PAGES:
            says_so(browser.get(route), "html")
        for route in API:
            says_so(browser.get(route), "json")
            says_so(sam.http.get(route), "json")
        says_so(browser.submit("/account"), "html")
        says_so(stranger.submit("/sign-in", username="sam", password=PASSWORD), "html")
        assert 'href="/projects?a=1">Try again' in browser.get("/projects?a=1").text
        assert browser.get("/healthz").text == "ok\n"
        assert browser.get("/readyz").text == "the database does not answer\n"

        database.start()
        assert [browser.get(route).status_code for route in PAGES + API] == before
        assert stranger.submit("/sign-in", username="sam", password=PASSWORD).is_redirect

        database.stop()  # with no request that would notice
        database.start()
        assert [browser.get(route).status_code for route in PAGES + API] == before
        server.stop()
