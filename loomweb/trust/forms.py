import json
from collections.abc import Sequence
from typing import Any

from django import forms

from loomweb.instructions.sources.catalog import ADDABLE, kind_of
from loomweb.trust.actions.projects import MOST_APPROVALS, settings_of
from loomweb.trust.models import Choice, Library, PathRule, Project, Role

PATH_INPUT = {"autocomplete": "off", "spellcheck": "false", "data-complete-path": ""}

AS_TYPED = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class PathForm(forms.Form):
    path = forms.CharField(widget=forms.TextInput(PATH_INPUT | {"placeholder": "~/code/app"}))


class SkillFolderForm(forms.Form):
    path = forms.CharField(
        label="A folder of skills",
        widget=forms.TextInput(PATH_INPUT | {"placeholder": "~/.agents/skills"}),
    )


class MoveForm(forms.Form):
    path = forms.CharField(label="New path", widget=forms.TextInput(PATH_INPUT))


class RuleForm(PathForm):
    kind = forms.ChoiceField(
        label="Rule",
        choices=[
            (PathRule.Kind.APPROVALS, "Needs approvals"),
            (PathRule.Kind.NEVER, "Never trust"),
            (PathRule.Kind.ASK, "Ask, as usual"),
        ],
    )
    approvals = forms.IntegerField(
        min_value=1, max_value=MOST_APPROVALS, initial=2, help_text="Only for “Needs approvals”."
    )


class SeenField(forms.JSONField):
    """What the page showed, so that saving overwrites nothing that has changed since."""

    def __init__(self) -> None:
        super().__init__(required=False, widget=forms.HiddenInput)

    def clean(self, value: Any) -> dict[str, Any] | None:
        seen = super().clean(value)
        return seen if isinstance(seen, dict) else None


class MemberForm(forms.Form):
    seen = SeenField()
    username = forms.CharField(
        widget=forms.TextInput({"autocapitalize": "none", "spellcheck": "false"})
    )
    role = forms.ChoiceField(choices=Role.choices, initial=Role.MEMBER)


class SettingsForm(forms.Form):
    seen = SeenField()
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
    sources = forms.MultipleChoiceField(
        label="Other sources",
        required=False,
        choices=[(name, kind_of(name)) for name in ADDABLE],
        widget=forms.CheckboxSelectMultiple,
        help_text="One that is not ticked is ordinary files, which the agent can read unreviewed.",
    )

    def clean_sources(self) -> list[str]:
        """In the order that the page had, so that no change of order counts as an edit."""
        ticked: list[str] = self.cleaned_data["sources"]
        seen = (self.cleaned_data.get("seen") or {}).get("sources")
        return (
            seen if isinstance(seen, list) and sorted(map(str, seen)) == sorted(ticked) else ticked
        )

    def clean_skill_dirs(self) -> list[str]:
        lines = self.cleaned_data["skill_dirs"].splitlines()
        return [line.strip() for line in lines if line.strip()]

    @staticmethod
    def values_of(project: Project) -> dict[str, object]:
        now = settings_of(project)
        return now | {"skill_dirs": "\n".join(project.skill_dirs), "seen": now}

    def edited(self) -> dict[str, Any]:
        """The settings that differ from what the page showed."""
        typed = dict(self.cleaned_data)
        seen = typed.pop("seen") or {}
        seen = {"sources": []} | seen  # a browser sends nothing for boxes that it never had
        return {name: value for name, value in typed.items() if value != seen.get(name)}

    def on_top_of(self, project: Project, changed: Sequence[str]) -> "SettingsForm":
        """The same edits over today's settings, with a warning on each that `changed`."""
        now = self.values_of(project)
        edits = {name: self[name].data for name in self.edited()}
        form = SettingsForm(now | edits | {"seen": json.dumps(now["seen"])})
        for name in changed:
            lines = project.sources if name == "sources" else str(now[name]).splitlines()
            value = ", ".join(lines) or "none"
            form.add_error(
                name,
                f"Nothing was saved: this was changed to {value} while the page was open. "
                "Save again to replace that.",
            )
        return form


def ref_field() -> forms.CharField:
    return forms.CharField(
        label="Branch, tag or commit",
        required=False,
        widget=forms.TextInput(AS_TYPED | {"placeholder": "The default branch"}),
    )


class LibraryForm(forms.Form):
    url = forms.CharField(
        label="Git URL or folder",
        widget=forms.TextInput(AS_TYPED | {"placeholder": "https://example.com/team/skills"}),
        help_text="A repository, the page of a folder in one, or a folder on the server.",
    )
    ref = ref_field()


class SourceForm(forms.Form):
    seen = SeenField()
    ref = ref_field()
    every_hours = forms.IntegerField(
        label="Hours between updates",
        min_value=0,
        max_value=Library.LONGEST_WAIT,
        help_text="With 0 it is updated only when someone asks.",
    )

    @staticmethod
    def values_of(library: Library) -> dict[str, object]:
        return library.choices | {"seen": library.choices}

    def again(self, library: Library) -> "SourceForm":
        """The same values, on a page that shows the library as it is now."""
        return SourceForm(self.cleaned_data | {"seen": json.dumps(library.choices)})


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=Choice.choices)
    digest = forms.CharField(required=False)
    seen = forms.IntegerField(required=False)
    chat = forms.CharField(required=False)
    comment = forms.CharField(required=False)
