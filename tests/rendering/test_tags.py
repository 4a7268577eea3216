from loomweb.rendering.tags import coded


def test_backticks_become_code_and_the_rest_stays_text():
    assert coded("<b> `a <i>` `") == "&lt;b&gt; <code>a &lt;i&gt;</code> `"
