from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('audit', '0002_triggers_and_auditors'),
    ]

    operations = [
        migrations.AddIndex(
            model_name='record',
            index=models.Index(models.Func('details_json', output_field=models.TextField(), template='substr(%(expressions)s, 1, 46)'), models.F('id'), name='audit_record_by_chat'),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["kind", "id"], name="audit_record_by_kind"),
        ),
    ]
