"""A report that stands alone, beside the table that a command writes."""

import os
import re
from pathlib import Path

from enzemble.errors import InputError
from enzemble.report.run import Run
from enzemble.runs.output import PathLike, check_writable, staged

_OURS = re.compile(rb"<!DOCTYPE html>\n.*?: enzemble (design|optimize)</title>")


def check_page_path(path: PathLike | None) -> None:
    """Refuse a path that cannot be written, or that holds anything but an earlier such page."""
    if path is None:
        return
    target = Path(os.path.realpath(path))
    if Path(path).suffix.lower() != ".html":
        raise InputError.at(str(path), "is not the name of a page", "End it in .html")
    check_writable(target.parent if target.exists() else target, path)
    if target.exists() and not (target.is_file() and _OURS.match(target.read_bytes())):
        raise InputError.at(str(path), "already exists, and would be overwritten", "Choose another name")


def write_page(run: Run, path: PathLike) -> None:
    target = Path(path).resolve()
    with staged(target.parent, {target.name: run.html().encode()}) as staging:
        (staging / target.name).replace(target)
