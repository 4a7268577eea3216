from loomweb.rendering.tags import coded, ending_in_a_link


def test_backticks_become_code_and_the_rest_stays_text():
    assert coded("<b> `a <i>` `") == "&lt;b&gt; <code>a &lt;i&gt;</code> `"


def test_only_a_web_address_that_ends_a_message_is_a_link():
    html = ending_in_a_link("Pushed to https://a.example/r; see https://a.example/new?a=1&b=2")
    assert html.count("<a ") == 1 and 'href="https://a.example/new?a=1&amp;b=2"' in html
    assert "<a" not in ending_in_a_link('see https://a.example/"><b>')
