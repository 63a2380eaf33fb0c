"""Real Chromium for tests."""

import os
import shutil
from importlib.util import find_spec

import pytest

from pilothouse import connectors


def browser(**settings):
    """Without Chromium's own sandbox, which containers cannot give it."""
    if not (find_spec("playwright") and any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))):
        (pytest.fail if os.environ.get("PILOTHOUSE_TEST_STRICT") else pytest.skip)(
            "needs Chromium on PATH, and the browser extra"
        )
    return connectors.Browser(**{"sandbox": False, **settings})
