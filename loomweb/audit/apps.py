from django.contrib.admin import apps as admin_apps


class PanelConfig(admin_apps.AdminConfig):
    """Stands for django.contrib.admin in INSTALLED_APPS, and makes the panel its site."""

    default = False
    default_site = "loomweb.audit.panel.site.Panel"
