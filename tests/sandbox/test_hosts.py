import pytest

from loomweb.base.errors import BadInput
from loomweb.sandbox.hosts import REGISTRIES, checked, covers


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        (" PyPI.org. ", "pypi.org"),
        ("*.Example.com:08443", "*.example.com:8443"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("[0:0::1]:80", "[::1]:80"),
        *((host, host) for hosts in REGISTRIES.values() for host in hosts),
    ],
)
def test_a_host_has_one_spelling(typed, spelt):
    assert checked(typed) == spelt


@pytest.mark.parametrize(
    "typed",
    [
        *("", "*", "*.com", "a.*.b", "https://a.b", "a.b/c", "u@a.b", "a b", "a\nb", "a" * 300),
        *("a.b:0", "a.b:70000", "10.0.0.1", "::1", "127.1:80", "0x7f000001:80", "2130706433:80"),
    ],
)
def test_what_is_no_host_is_refused(typed):
    with pytest.raises(BadInput, match="is not a host"):
        checked(typed)


@pytest.mark.parametrize(
    ("wanted", "is_covered"),
    [
        *((host, True) for host in ("a.example", "a.example:443", "x.y.b.example", "10.0.0.1:81")),
        *((host, False) for host in ("a.example:22", "x.a.example", "*.a.example", "b.example")),
        *((host, False) for host in ("xb.example", "10.0.0.1:82", "c.example")),
    ],
)
def test_an_entry_covers_its_name_and_ports_alone(wanted, is_covered):
    allowed = ["a.example", "*.b.example", "10.0.0.1:81", "c.example:443"]
    assert covers(allowed, wanted) == is_covered
