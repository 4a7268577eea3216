import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Content',
            fields=[
                ('sha256', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('data', models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name='DigestSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('fingerprint', models.CharField(max_length=64, unique=True)),
                ('size', models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Version',
            fields=[
                ('id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('path', models.TextField()),
                ('manifest', models.TextField()),
                ('key_id', models.CharField(max_length=16)),
                ('seal', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Record',
            fields=[
                ('id', models.BigIntegerField(primary_key=True, serialize=False, verbose_name='number')),
                ('time', models.DateTimeField(db_index=True)),
                ('kind', models.TextField(db_index=True)),
                ('actor', models.TextField(db_index=True)),
                ('project', models.TextField(blank=True, db_index=True)),
                ('details_json', models.TextField()),
                ('versions_kept', models.BigIntegerField()),
                ('key_id', models.CharField(max_length=16)),
                ('seal', models.CharField(max_length=64)),
                ('digest_set', models.ForeignKey(null=True, on_delete=django.db.models.deletion.DO_NOTHING, to='audit.digestset')),
            ],
            options={
                'ordering': ['id'],
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='SetMember',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(db_index=True, max_length=64)),
                ('digest_set', models.ForeignKey(on_delete=django.db.models.deletion.DO_NOTHING, related_name='members', to='audit.digestset')),
            ],
        ),
    ]
