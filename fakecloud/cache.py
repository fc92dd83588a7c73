"""Where we keep what outlasts a run."""

import os
from pathlib import Path

import platformdirs

CACHE_VARIABLE = "PROVIDER_CONFORMANCE_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("provider-conformance")).absolute()
