"""The real SAM CLI, on the moto that `make test-sam` starts. Nothing here needs AWS or Docker."""

import json
import os
import time
from collections.abc import Iterator

import pytest
from sam_cli import sam


@pytest.fixture(scope="session", autouse=True)
def _offline(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    if not os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://127.0.0.1:"):
        pytest.exit("Run these tests with `make test-sam`, which points them at moto.", returncode=1)
    # SAM asks PyPI for a newer version unless its settings say that it has done so this week.
    settings = tmp_path_factory.mktemp("settings")
    (settings / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("__SAM_CLI_APP_DIR", str(settings))
        patch.setenv("SAM_CLI_TELEMETRY", "0")
        patch.setenv("SAM_CLI_POLL_DELAY", "0.1")
        patch.setenv("AWS_DEFAULT_REGION", os.environ["AWS_REGION"])
        # moto finds the bucket in a template's URL only if the host has this name.
        patch.setenv("AWS_ENDPOINT_URL_S3", os.environ["AWS_ENDPOINT_URL"].replace("127.0.0.1", "localhost"))
        patch.delenv("AWS_PROFILE")  # Python's SDK takes the empty name for that of a profile.
        yield


@pytest.fixture(scope="session")
def build_log() -> str:
    """Builds into .aws-sam/, as a user does."""
    return sam("build")
