import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "enzemble"
PACKAGES = re.findall(r"^\| `(\w+)` \| [A-Z]", (ROOT / "docs" / "architecture.md").read_text("utf-8"), re.M)


def imported_packages(path):
    return re.findall(r"^ *(?:from|import) enzemble\.(\w+)", path.read_text("utf-8"), re.M)


def test_the_manual_lists_every_package():
    assert set(PACKAGES) == {"errors", *(path.parent.name for path in SOURCE.glob("*/__init__.py"))} - {
        "examples"
    }


def test_a_package_imports_only_from_those_above_it():
    upward = [
        (str(path.relative_to(SOURCE)), name)
        for i, package in enumerate(PACKAGES)
        for path in (SOURCE / package).rglob("*.py")
        for name in imported_packages(path)
        if name in PACKAGES[i + 1 :]
    ]
    assert upward == []
