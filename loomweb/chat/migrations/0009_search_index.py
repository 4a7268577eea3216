from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from loomweb.chat.terms import SEARCHED_EVENTS, terms_in

ADD = "INSERT INTO chat_search (rowid, terms) SELECT NEW.id, NEW.terms WHERE NEW.terms <> '';"
REMOVE = (
    "INSERT INTO chat_search (chat_search, rowid, terms) "
    "SELECT 'delete', OLD.id, OLD.terms WHERE OLD.terms <> '';"
)
INDEX = {
    'sqlite': [
        "CREATE VIRTUAL TABLE chat_search "
        "USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)",
        "INSERT INTO chat_search (rowid, terms) SELECT id, terms FROM chat_entry WHERE terms <> ''",
        f"CREATE TRIGGER chat_search_insert AFTER INSERT ON chat_entry BEGIN {ADD} END",
        f"CREATE TRIGGER chat_search_delete AFTER DELETE ON chat_entry BEGIN {REMOVE} END",
        f"CREATE TRIGGER chat_search_update AFTER UPDATE ON chat_entry BEGIN {REMOVE} {ADD} END",
    ],
    'postgresql': [
        "CREATE INDEX chat_search ON chat_entry "
        "USING gin (array_to_tsvector(string_to_array(terms, ' '))) WHERE terms <> ''",
    ],
}


def index_messages(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    messages = apps.get_model('chat', 'Entry').objects.filter(type__in=SEARCHED_EVENTS)
    with editor.connection.cursor() as cursor:
        # One at a time, since a message may be huge.
        for id, type in list(messages.values_list('id', 'type')):
            cursor.execute("SELECT frame FROM chat_entry WHERE id = %s", [id])
            terms = terms_in(type, cursor.fetchone()[0])
            cursor.execute("UPDATE chat_entry SET terms = %s WHERE id = %s", [terms, id])
        for statement in INDEX[editor.connection.vendor]:
            cursor.execute(statement)


def drop_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == 'sqlite':
        for event in ('insert', 'delete', 'update'):
            editor.execute(f"DROP TRIGGER chat_search_{event}")
        editor.execute("DROP TABLE chat_search")
    else:
        editor.execute("DROP INDEX chat_search")


class Migration(migrations.Migration):

    dependencies = [
        ('chat', '0008_keys_and_usage'),
    ]

    operations = [
        migrations.AddField(
            model_name='entry',
            name='terms',
            field=models.TextField(blank=True, db_default='', default=''),
        ),
        migrations.RunPython(index_messages, drop_index),
    ]
