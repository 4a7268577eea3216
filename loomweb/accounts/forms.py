from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from loomweb.accounts import throttle
from loomweb.accounts.credentials import stored_name

SITE_ROLES = [("user", "User"), ("auditor", "Auditor"), ("admin", "Admin")]
AS_TYPED = {"autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"}


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That name and password do not match an active account.",
    }

    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        return stored_name(typed) or typed

    def clean(self) -> dict[str, Any]:
        assert self.request
        if self.errors:  # no password is tried, so none may be forgiven
            return self.cleaned_data
        with throttle.attempt(self.request, self.cleaned_data["username"]):
            return super().clean()


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=SITE_ROLES)


class EmailForm(forms.Form):
    email = forms.EmailField(required=False)


class InvitationForm(RoleForm):
    name = forms.CharField(max_length=150, label="Username", widget=forms.TextInput(AS_TYPED))
    email = forms.EmailField(required=False, label="Email, for single sign-on")


class GitTokenForm(forms.Form):
    host = forms.CharField(
        widget=forms.TextInput(AS_TYPED | {"placeholder": "github.com"}),
        help_text="With its port, if that is not the usual one.",
    )
    login = forms.CharField(
        label="Name on that host",
        required=False,
        widget=forms.TextInput(AS_TYPED),
        help_text="Optional. GitHub and GitLab need none.",
    )
    token = forms.CharField(
        label="Access token", widget=forms.PasswordInput({"autocomplete": "one-time-code"})
    )


class CommitIdentityForm(forms.Form):
    name = forms.CharField(label="Full name", required=False)
    email = forms.CharField(label="Address for commits", required=False, widget=forms.EmailInput)
