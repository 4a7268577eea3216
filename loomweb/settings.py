"""Django's settings, all derived from the environment. docs/settings.md lists the variables."""

import os
from pathlib import Path
from typing import Any

import dj_database_url
import django_stubs_ext

from loomweb import environment

django_stubs_ext.monkeypatch()

LOOM_HOME = environment.loom_home()
DATA = environment.data_folder()
MODEL = os.environ.get("LOOMWEB_MODEL", "").strip()
SKILL_DIRS = environment.listed("LOOMWEB_SKILL_DIRS", ".loom/skills")
TOOLCHAINS = [environment.real_path(path) for path in environment.listed("LOOMWEB_TOOLCHAINS")]
ALLOW_UNSANDBOXED = os.environ.get("LOOMWEB_ALLOW_UNSANDBOXED") == "1"
PUBLIC_URL = os.environ.get("LOOMWEB_PUBLIC_URL", "").strip().rstrip("/")
TEAM_SERVER = bool(PUBLIC_URL)
PROJECT_ROOTS = [
    environment.real_path(path) for path in environment.listed("LOOMWEB_PROJECT_ROOTS")
]
DATABASE_URL = os.environ.get("LOOMWEB_DATABASE_URL", "")
REDIS_URL = os.environ.get("LOOMWEB_REDIS_URL", "")

DEBUG = False
SECRET_KEY = environment.secret(DATA / "secret-key")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ROOT_URLCONF = "loomweb.urls"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 6000  # a tick for each item of the largest offer

INSTALLED_APPS = [
    "loomweb.operations",
    "loomweb.chat",
    "loomweb.trust",
    "loomweb.accounts",
    "loomweb.audit",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "loomweb.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "loomweb.middleware.RefusalMiddleware",
]

DATABASES: dict[str, Any]
if DATABASE_URL:
    DATABASES = {"default": dj_database_url.parse(DATABASE_URL)}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA / "loomweb.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # A deferred transaction that starts to write fails at once if another has.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
            "TEST": {"NAME": DATA / "test.sqlite3"},
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# A wheel has templates and static files inside the package; a checkout has them beside it.
PACKAGE = Path(__file__).parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["django.templatetags.static", "loomweb.rendering.tags"],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # so that there is no collectstatic step
WHITENOISE_MAX_AGE = 0  # names carry no hash, so browsers must revalidate

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"

USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Its warnings quote request paths, and a sign-in link is a secret.
    "loggers": {"django.request": {"level": "ERROR"}},
}
