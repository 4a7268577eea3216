import pytest
from django.test import Client

from loomweb.accounts import actions
from tests.support.pages import PASSWORD


@pytest.fixture
def member(db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    user = actions.add_user("member", actor="owner")
    actions.set_password(user, PASSWORD)
    return user


@pytest.fixture
def signed_in(db):
    def client_of(user):
        client = Client()
        client.force_login(user)
        return client

    return client_of


@pytest.fixture
def as_owner(signed_in):
    return signed_in(actions.owner())
