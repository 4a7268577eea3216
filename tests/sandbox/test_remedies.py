import re
from pathlib import Path

from loomweb.sandbox.remedies import remedy
from tests.support.files import lay_out


def test_where_apparmor_restricts_the_fix_is_the_profile_that_is_shipped(tmp_path):
    fix = remedy(lay_out(tmp_path, {"kernel/apparmor_restrict_unprivileged_userns": "1\n"}))
    shipped = Path(__file__).parents[2] / re.search(r"deploy/\S+", fix)[0]
    assert "{ userns, }" in fix and "apparmor_parser -r" in fix
    assert "  userns,\n" in shipped.read_text()


def test_where_namespaces_are_off_the_fix_is_their_setting(tmp_path):
    fix = remedy(lay_out(tmp_path, {"user/max_user_namespaces": "0\n"}))
    assert "sysctl user.max_user_namespaces=" in fix and "AppArmor" not in fix
