from django.contrib import admin

from loomweb.audit.models import Record
from loomweb.audit.panel.records import RecordAdmin

admin.site.register(Record, RecordAdmin)
