"""Loaded before Django, so that no test sees the developer's own settings or files."""

import atexit
import gc
import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

for name in list(os.environ):
    ours = name.startswith(("LOOM", "OLLAMA_", "OPENAI_", "ANTHROPIC_"))
    if ours and not name.startswith("LOOMWEB_TEST_"):
        del os.environ[name]

# Or each of hundreds of processes would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

gc.set_threshold(50_000, 20, 20)  # the usual one spends much of a run on walking imported modules

scratch = tempfile.mkdtemp(prefix="loomweb-tests-")
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
os.environ["LOOM_HOME"] = f"{scratch}/home"
os.environ["LOOMWEB_DATA"] = f"{scratch}/data"
os.environ["LOOMWEB_DATABASE_URL"] = os.environ.get("LOOMWEB_TEST_DATABASE_URL", "")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI skips nothing: {report.longrepr[-1]}"
    return report
