"""Queries on a turn's path, compiled once.

The ORM takes ten times as long to build one of these as the database takes to run it.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.query import FlatValuesListIterable, ModelIterable

P = ParamSpec("P")
Row = TypeVar("Row")

FIELDS: dict[type, models.Field[Any, Any]] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    UUID: models.UUIDField(),
}


class Argument(models.Expression):
    """Stands in the compiled query's parameters for a value that comes later."""

    def __init__(self, position: int, kind: type) -> None:
        super().__init__(FIELDS[kind])
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


def prepared(build: Callable[P, models.QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """`build` takes ints, strings and UUIDs by position, and only compares columns with them."""

    @cache
    def compiled(*kinds: type) -> tuple[Any, ...]:
        queryset: Any = build(*(Argument(*each) for each in enumerate(kinds)))  # type: ignore[arg-type,call-arg]
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])
        return queryset, compiler, sql, parameters, converters

    @wraps(build)
    def run(*arguments: P.args, **keywords: P.kwargs) -> list[Row]:
        if keywords:
            raise TypeError(f"{build.__name__} takes its arguments by position")
        if any(isinstance(value, int) and abs(value) >= 2**63 for value in arguments):
            return []
        queryset, compiler, sql, parameters, converters = compiled(*map(type, arguments))
        connection = connections[DEFAULT_DB_ALIAS]
        values = [
            p.output_field.get_db_prep_value(arguments[p.position], connection)
            if type(p) is Argument
            else p
            for p in parameters
        ]
        with connection.cursor() as cursor:
            cursor.execute(sql, values)
            rows: Any = cursor.fetchall()
        if converters:
            rows = map(tuple, compiler.apply_converters(rows, converters))
        if queryset._iterable_class is ModelIterable:
            return [queryset.model.from_db(DEFAULT_DB_ALIAS, (), row) for row in rows]
        return (
            [row[0] for row in rows]
            if queryset._iterable_class is FlatValuesListIterable
            else list(rows)
        )

    return run


def insert(rows: Sequence[models.Model]) -> None:
    """Rows of one model. An id that the database chooses is not read back."""
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns, places = ", ".join(f'"{f.column}"' for f in fields), ", ".join(["%s"] * len(fields))
    execute(f"INSERT INTO {meta.db_table} ({columns}) VALUES ({places})", rows, fields)


def update(row: models.Model, names: Collection[str]) -> None:
    meta = row._meta
    if fields := [field for field in meta.concrete_fields if field.attname in names]:
        changes = ", ".join(f'"{field.column}" = %s' for field in fields)
        execute(f"UPDATE {meta.db_table} SET {changes} WHERE id = %s", [row], [*fields, meta.pk])


def delete(row: models.Model) -> bool:
    """For a row that nothing refers to. False if it was gone already."""
    return bool(execute(f"DELETE FROM {row._meta.db_table} WHERE id = %s", [row], [row._meta.pk]))


def execute(sql: str, rows: Sequence[models.Model], fields: Sequence[Any]) -> int:
    connection = connections[DEFAULT_DB_ALIAS]
    values = [
        [f.get_db_prep_save(getattr(row, f.attname), connection) for f in fields] for row in rows
    ]
    with connection.cursor() as cursor:
        cursor.executemany(sql, values)
        return int(cursor.rowcount)
