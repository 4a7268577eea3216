"""Which projects a library serves."""

from loomweb.trust.models import Project, Subscription


def subscribers_of(library_id: int) -> list[int]:
    subscribed = set(
        Subscription.objects.filter(library=library_id).values_list("project", flat=True)
    )
    projects = Project.objects.filter(is_library=False)
    if None not in subscribed:
        projects = projects.filter(pk__in=subscribed)
    return list(projects.values_list("pk", flat=True))
