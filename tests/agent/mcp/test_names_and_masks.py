import json
import re
from urllib.parse import quote

from hypothesis import given, settings
from hypothesis import strategies as st

from loomweb.agent.mcp.masking import KEPT_BYTES, Log, Mask
from loomweb.agent.mcp.tools import name_for

SERVERS = st.text("a_-", min_size=1, max_size=4) | st.just("s" * 64)
TOOLS = st.text("a_.é", max_size=4) | st.text("ab", max_size=2).map(lambda end: "t" * 70 + end)
SECRET = 'qu"in ce/é-0123'


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.sets(st.tuples(SERVERS, TOOLS), min_size=20, max_size=40))
def test_names_are_valid_and_distinct(pairs):
    pairs |= {("a", "_b"), ("a_", "b"), ("a", "b__c"), ("a__b", "c")}
    names = {name_for(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"mcp__[A-Za-z0-9_-]{1,59}", name) for name in names)


def test_a_secret_is_masked_in_each_spelling():
    text = f"{SECRET} {json.dumps(SECRET)} {quote(SECRET, safe='')} 1"
    assert Mask({"A": SECRET, "B": "1"}).text(text) == '[secret A] "[secret A]" [secret A] 1'


def test_a_log_holds_no_part_of_a_secret_that_was_split_or_cut():
    log, whole = Log(Mask({"A": SECRET})), SECRET.encode()
    log.add(whole[:5])
    log.add(whole[5:])
    assert log.text() == "[secret A]"
    log.add(whole + b"\x01" * (KEPT_BYTES - 6))
    assert "0123" not in log.text()
