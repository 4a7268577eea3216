"""Joins a form to an action, so that a refusal shows beside what was typed."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm

from loomweb.base.errors import Refusal


@contextmanager
def refusals_on(form: BaseForm, field: str, kind: type[Refusal] = Refusal) -> Iterator[None]:
    try:
        yield
    except kind as refusal:
        form.add_error(field, str(refusal))
