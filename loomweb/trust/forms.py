from django import forms

from loomweb.trust.actions.projects import MOST_APPROVALS
from loomweb.trust.models import Choice, PathRule, Role

PATH_INPUT = {"autocomplete": "off", "spellcheck": "false", "data-complete-path": ""}


class PathForm(forms.Form):
    path = forms.CharField(widget=forms.TextInput(PATH_INPUT | {"placeholder": "~/code/app"}))


class RuleForm(PathForm):
    kind = forms.ChoiceField(
        label="Rule",
        choices=[
            (PathRule.Kind.APPROVALS, "Needs approvals"),
            (PathRule.Kind.NEVER, "Never trust"),
            (PathRule.Kind.ASK, "Ask, as usual"),
        ],
    )
    approvals = forms.IntegerField(min_value=1, max_value=MOST_APPROVALS, initial=2)


class MemberForm(forms.Form):
    username = forms.CharField()
    role = forms.ChoiceField(choices=Role.choices, initial=Role.MEMBER)


class SettingsForm(forms.Form):
    required_approvals = forms.IntegerField(
        min_value=1,
        max_value=MOST_APPROVALS,
        help_text="Different approvers who must approve the same bytes. Only an admin lowers it.",
    )
    skill_dirs = forms.CharField(
        label="Skill folders",
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"}),
        help_text="One on each line. Nothing outside them loads.",
    )

    def clean_skill_dirs(self) -> list[str]:
        return [line for line in self.cleaned_data["skill_dirs"].splitlines() if line.strip()]


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=Choice.choices)
    digest = forms.CharField(required=False)
    chat = forms.CharField(required=False)
    comment = forms.CharField(required=False)
