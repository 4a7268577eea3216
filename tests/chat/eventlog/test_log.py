from loomweb.chat import actions
from loomweb.chat.eventlog import log
from tests.support.cast import Cast


def test_a_list_that_is_changed_in_place_is_saved(db, root, loom_home):
    cast = Cast(root, loom_home)
    chat = actions.create_chat(cast.member, cast.id)
    with log.lock_chat(chat.id) as locked:
        locked.grants.append("bash")
    chat.refresh_from_db()
    assert chat.grants == ["bash"]
