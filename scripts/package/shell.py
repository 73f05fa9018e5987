"""Runs the tools that make a package."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def output(*command: str | Path, check: bool = True) -> str:
    """Returns what a command prints, untranslated. If it fails, so does this program."""
    done = subprocess.run(
        command, check=False, capture_output=True, text=True, cwd=ROOT, env=os.environ | {"LC_ALL": "C"}
    )
    if check and done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed ({done.returncode}):\n{done.stderr}")
    return done.stdout
