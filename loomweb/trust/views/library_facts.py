"""What a library's own page says beyond a project's."""

from django.contrib.auth.models import User

from loomweb.base.wording import counted
from loomweb.trust.access import projects_of
from loomweb.trust.forms import SourceForm
from loomweb.trust.libraries.subscribers import subscribers_of
from loomweb.trust.models import Project

NAMED = 10


def subscribers_in_words(user: User, library: Project) -> str:
    """Projects that the person may not see are only counted."""
    subscribed = subscribers_of(library.pk)
    names = [project.name for project in projects_of(user).filter(pk__in=subscribed)[:NAMED]]
    if others := len(subscribed) - len(names):
        names.append(counted(others, "other project" if names else "project"))
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def facts_of(user: User, project: Project) -> dict[str, object]:
    library = project.library
    return {
        "library": library,
        "subscribers": subscribers_in_words(user, project),
        "is_everywhere": library.subscriptions.filter(project=None, skill="").exists(),
        "source_form": SourceForm(initial=SourceForm.values_of(library)),
    }
