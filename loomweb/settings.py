"""Django's settings, all derived from the environment. docs/settings.md lists the variables."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django_stubs_ext

from loomweb.base import addresses, environment
from loomweb.base.errors import BadInput
from loomweb.base.paths import typed_skill_dir
from loomweb.sandbox.limits import Limits

django_stubs_ext.monkeypatch()

LOOM_HOME = environment.loom_home()
DATA = environment.data_folder()
MODEL = os.environ.get("LOOMWEB_MODEL", "").strip()
CONTEXT = environment.number("LOOMWEB_CONTEXT", least=1024)
SKILL_DIRS = [typed_skill_dir(folder) for folder in environment.skill_dirs()]
TOOLCHAINS = [environment.real_path(path) for path in environment.listed("LOOMWEB_TOOLCHAINS")]
CHECKOUTS_MIB = environment.number("LOOMWEB_CHECKOUTS_MIB", least=1) or 20 * 1024
SNAPSHOTS_MIB = environment.number("LOOMWEB_SNAPSHOTS_MIB", least=1) or 4 * 1024
JOB_IDLE_SECONDS = environment.number("LOOMWEB_JOB_IDLE_SECONDS", least=1) or 60 * 60
MCP_IDLE_SECONDS = environment.number("LOOMWEB_MCP_IDLE_SECONDS", least=1) or 10 * 60
COMMAND_LIMITS = Limits(
    environment.number("LOOMWEB_COMMAND_MEMORY_MIB", least=64) or Limits.memory_mib,
    environment.number("LOOMWEB_COMMAND_PROCESSES", least=16) or Limits.processes,
    environment.number("LOOMWEB_SCRATCH_MIB", least=1) or Limits.scratch_mib,
)
ALLOW_AUTO = os.environ.get("LOOMWEB_FORBID_AUTO", "").strip() in ("", "0")
ALLOW_UNSANDBOXED = os.environ.get("LOOMWEB_ALLOW_UNSANDBOXED") == "1"
PUBLIC_URL = os.environ.get("LOOMWEB_PUBLIC_URL", "").strip()
PUBLIC_URL = PUBLIC_URL and addresses.origin_of(PUBLIC_URL)
TEAM_SERVER = bool(PUBLIC_URL)
PROJECT_ROOTS = [
    environment.real_path(path) for path in environment.listed("LOOMWEB_PROJECT_ROOTS")
]
GIT_HOSTS = environment.git_hosts("LOOMWEB_GIT_HOSTS")
NOTIFY = environment.urls("LOOMWEB_NOTIFY")
DATABASE_URL = os.environ.get("LOOMWEB_DATABASE_URL", "")
REDIS_URL = os.environ.get("LOOMWEB_REDIS_URL", "")
OIDC_ISSUER = os.environ.get("LOOMWEB_OIDC_ISSUER", "")
OIDC_VERIFIED_DOMAINS = environment.domains("LOOMWEB_OIDC_VERIFIED_DOMAINS")
PROXIES = environment.listed("LOOMWEB_PROXIES", "127.0.0.1,::1")

DEBUG = False
SECRET_KEY = environment.secret(DATA / "secret-key")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ROOT_URLCONF = "loomweb.urls"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # a tick for each item of the largest offer

INSTALLED_APPS = [
    "loomweb.operations",
    "loomweb.chat",
    "loomweb.trust",
    "loomweb.accounts",
    "loomweb.audit",
    "loomweb.audit.apps.PanelConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "loomweb.server.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # Before the CSRF check, so that someone whose cookies are gone is asked to sign in.
    "loomweb.server.middleware.SignInRequiredMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "loomweb.server.middleware.RefusalMiddleware",
]

DATABASES: dict[str, Any]
if DATABASE_URL:
    if not DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise BadInput("LOOMWEB_DATABASE_URL must start with postgresql://")
    environment.require_cluster_extra("psycopg", "LOOMWEB_DATABASE_URL")
    try:
        DATABASES = {"default": dj_database_url.parse(DATABASE_URL)}
    except ValueError:
        raise BadInput("LOOMWEB_DATABASE_URL is malformed: percent-encode its password") from None
    DATABASES["default"]["ENGINE"] = "loomweb.server.postgresql"
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 10,
        **DATABASES["default"].get("OPTIONS", {}),
        # The pool soon gives up reconnecting, or its pauses would outlast an outage by minutes.
        "pool": {"min_size": 0, "max_size": 16, "timeout": 0.05, "reconnect_timeout": 1},
    }
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA / "loomweb.sqlite3",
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
                "loomweb.accounts.context.header",
                "loomweb.trust.inbox.header",
            ],
            "builtins": [
                "django.templatetags.static",
                "loomweb.rendering.tags",
                "loomweb.chat.web.tags",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # so that there is no collectstatic step
WHITENOISE_MAX_AGE = 0  # names carry no hash, so browsers must revalidate

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
CSRF_FAILURE_VIEW = "loomweb.server.way_back.expired_form"
SESSION_COOKIE_NAME = "loomweb_session"  # cookies are shared by every port of localhost
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator"}
    for rule in ("MinimumLength", "CommonPassword")
]

if TEAM_SERVER:
    ALLOWED_HOSTS.append(addresses.bracketed(urlsplit(PUBLIC_URL).hostname or ""))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    # Probes and scripts on the server itself reach it without the proxy.
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$", "^api/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

if OIDC_ISSUER:
    INSTALLED_APPS += [
        "allauth",
        "allauth.account",
        "allauth.socialaccount",
        "allauth.socialaccount.providers.openid_connect",
    ]
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")
    ACCOUNT_EMAIL_VERIFICATION = SOCIALACCOUNT_EMAIL_VERIFICATION = "none"
    SOCIALACCOUNT_ADAPTER = "loomweb.accounts.oidc.InvitedOnly"
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "OAUTH_PKCE_ENABLED": True,
            "APP": {
                "provider_id": "sso",
                "name": "Single sign-on",
                "client_id": os.environ.get("LOOMWEB_OIDC_CLIENT_ID", ""),
                "secret": os.environ.get("LOOMWEB_OIDC_CLIENT_SECRET", ""),
                "settings": {
                    "server_url": OIDC_ISSUER.rstrip("/"),
                    "verified_email": OIDC_VERIFIED_DOMAINS,
                },
            },
        }
    }

if REDIS_URL:
    if not DATABASE_URL:
        raise BadInput("LOOMWEB_REDIS_URL needs LOOMWEB_DATABASE_URL: workers share PostgreSQL")
    if not REDIS_URL.startswith(("redis://", "rediss://", "unix://")):
        raise BadInput("LOOMWEB_REDIS_URL must start with redis://, rediss:// or unix://")
    environment.require_cluster_extra("procrastinate", "LOOMWEB_REDIS_URL")
    INSTALLED_APPS.append("procrastinate.contrib.django")

USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "loomweb.server.logs.Discreet",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # A refused request is not logged: the client is told why.
        "django.request": {"level": "ERROR"},
        "django.security": {"level": "CRITICAL"},
        # It warns of each attempt to connect. Whoever needed the connection is told the cause.
        "psycopg.pool": {"level": "ERROR"},
        # It may quote a URL's secret. `doctor` shows a failure.
        "apprise": {"handlers": ["nowhere"], "propagate": False},
        # The MCP SDK logs under both names, and quotes what a server sent.
        "mcp": {"level": "CRITICAL"},
        "client": {"level": "CRITICAL"},
    },
}
