from importlib import import_module

from django.conf import settings
from django.urls import path

from loomweb.accounts import people, views

urlpatterns = [
    path("sign-in", views.sign_in, name="sign-in"),
    path("sign-in/<slug:secret>", views.follow_sign_in_link, name="sign-in-link"),
    path("welcome/<slug:secret>", views.follow_password_link, name="password-link"),
    path("sign-out", views.sign_out, name="sign-out"),
    path("account", views.account, name="account"),
    path("account/password", views.change_password, name="change-password"),
    path("account/tokens", views.create_token, name="create-token"),
    path("account/tokens/<int:token_id>/revoke", views.revoke_token, name="revoke-token"),
    path("account/git-tokens", views.keep_git_token, name="keep-git-token"),
    path("account/git-tokens/remove", views.forget_git_token, name="forget-git-token"),
    path("account/mcp-secrets/remove", views.forget_mcp_secret, name="forget-mcp-secret"),
    path("account/commits", views.set_commit_identity, name="set-commit-identity"),
    path("people", people.people, name="people"),
    path("people/<int:user_id>", people.change_person, name="change-person"),
]
if settings.OIDC_ISSUER:
    oidc = import_module("loomweb.accounts.oidc")
    urlpatterns += [
        path("oidc/<provider_id>/login/", oidc.start, name="openid_connect_login"),
        path("oidc/<provider_id>/login/callback/", oidc.callback, name="openid_connect_callback"),
    ]
