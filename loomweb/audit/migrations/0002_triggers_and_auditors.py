from django.db import migrations

from loomweb.audit import triggers


def install_triggers(apps, schema_editor):
    triggers.install(schema_editor.connection)


def add_auditor_group(apps, schema_editor):
    apps.get_model("auth", "Group").objects.get_or_create(name="auditor")


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.RunPython(install_triggers),
        migrations.RunPython(add_auditor_group),
    ]
