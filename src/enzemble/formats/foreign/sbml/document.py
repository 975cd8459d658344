"""Opening an SBML file within limits that keep libSBML, which recurses without any, from crashing."""

import re
from pathlib import Path
from xml.parsers import expat

import libsbml

from enzemble.errors import InputError, shown
from enzemble.formats.foreign.source import MAX_DEPTH, source_text, too_deep

MAX_FORMULA = 5_000  # elements of MathML, or characters of a Level 1 formula
_EXPORT_AGAIN = "Export the model again as SBML"


def open_sbml(path: Path) -> libsbml.SBMLDocument:
    """A document that has a model. Many published ones break small rules of SBML, so those are let pass."""
    text = re.sub(r"\A\s*(<\?xml[^>]*>)?", '<?xml version="1.0" encoding="UTF-8"?>', source_text(path, "<"))
    _check_shape(text, str(path))
    document = libsbml.readSBMLFromString(text)
    if document.getModel() is None:
        raise InputError.at(str(path), "holds no SBML model", _EXPORT_AGAIN)
    if (parts := document.getModel().getPlugin("comp")) and parts.getNumSubmodels():
        raise InputError.at(str(path), "is made of submodels", "Flatten it first, with libSBML or COPASI")
    spaces = document.getNamespaces()
    for address in map(spaces.getURI, range(spaces.getNumNamespaces())):
        # A required package changes what the rest means. Where these two do, the reader finds it itself.
        package = re.search(r"/level3/version\d/(?!comp/|distrib/)(\w+)/version", address)
        if package and document.getPackageRequired(address):
            fault = f"needs the SBML package {shown(package[1])}, which is not supported"
            raise InputError.at(str(path), fault, "Export the model as core SBML")
    for error in map(document.getError, range(document.getNumErrors())):
        if error.getErrorId() in (libsbml.XMLAttributeTypeMismatch, libsbml.InvalidMathElement):
            place = f"{path}: line {error.getLine()}"
            raise InputError.at(place, error.getShortMessage().lower(), "Correct it in the source")
    return document


def _check_shape(text: str, path: str) -> None:
    depth = size = 0
    math_depth = MAX_DEPTH

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, size, math_depth
        depth += 1
        if depth > MAX_DEPTH:
            raise too_deep(path)
        if depth <= math_depth:
            size, math_depth = 0, depth if tag.endswith("math") else MAX_DEPTH
        size += 1
        if max(size, len(attributes.get("formula", ""))) > MAX_FORMULA:
            raise refusal(f"a formula has more than {MAX_FORMULA:,} parts", "Simplify it")

    def end(_: str) -> None:
        nonlocal depth, math_depth
        depth -= 1
        if depth < math_depth:
            math_depth = MAX_DEPTH

    def doctype(*_: object) -> None:
        raise refusal("SBML has no DOCTYPE", _EXPORT_AGAIN)

    def refusal(fault: str, remedy: str) -> InputError:
        return InputError.at(f"{path}: line {parser.CurrentLineNumber}", fault, remedy)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.StartDoctypeDeclHandler = start, end, doctype
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise refusal(f"not valid XML ({expat.ErrorString(error.code)})", _EXPORT_AGAIN) from None
