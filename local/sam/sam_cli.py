"""Runs the SAM CLI that is installed beside this Python."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SAM = Path(sys.executable).with_name("sam")


def sam(*arguments: str | Path, cwd: Path = ROOT, status: int = 0) -> str:
    """Returns all that the command printed."""
    result = subprocess.run([SAM, *arguments], cwd=cwd, input="", capture_output=True, text=True)
    output = result.stdout + result.stderr
    assert result.returncode == status, output[-4000:]
    return output
