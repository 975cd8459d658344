"""`python tasks.py demo` or `test`: set up .venv if need be, then run. It needs only Python, on any system."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What each task installs, and the modules that it then runs.
TASKS = {
    "demo": (".", ["enzemble demo"]),
    "test": (".[test]", ["ruff check .", "ruff format --check .", "mypy", "pytest -n 2 --dist loadfile"]),
}


def run(*arguments: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def main(task: str) -> None:
    requirement, commands = TASKS[task]
    stamp = VENV / f"installed-{task}"
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if not stamp.exists() or stamp.stat().st_mtime < (ROOT / "pyproject.toml").stat().st_mtime:
        run("pip", "install", "--quiet", "--editable", requirement)
        stamp.touch()
    for command in commands:
        run(*command.split())


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in TASKS:
        sys.exit(f"Usage: python tasks.py {'|'.join(TASKS)}")
    main(sys.argv[1])
