"""Input that is too large or too deeply nested is refused before it can take the memory or the stack."""

import gzip
import io
import zipfile

import pytest
from openpyxl import Workbook

import enzemble
from enzemble import InputError

MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'


def sbml(law, functions=""):
    return f"""<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>{functions}
    <listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
    <listOfSpecies><species id="A" compartment="c" initialConcentration="1"/></listOfSpecies>
    <listOfReactions><reaction id="v"><listOfReactants><speciesReference species="A"/></listOfReactants>
    <kineticLaw>{MATH.format(law)}</kineticLaw></reaction></listOfReactions></model></sbml>"""


def doubling_functions():
    def definition(i):
        body = (
            f"<apply><plus/>{f'<apply><ci>f{i - 1}</ci><ci>x</ci></apply>' * 2}</apply>"
            if i
            else "<ci>x</ci>"
        )
        formula = MATH.format(f"<lambda><bvar><ci>x</ci></bvar>{body}</lambda>")
        return f'<functionDefinition id="f{i}">{formula}</functionDefinition>'

    functions = (
        f"<listOfFunctionDefinitions>{''.join(map(definition, range(40)))}</listOfFunctionDefinitions>"
    )
    return sbml("<apply><ci>f39</ci><ci>A</ci></apply>", functions)


def far_cell():
    book, content = Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content)
    return content.getvalue()


def zipped(name, text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, text)
    return content.getvalue()


REPEATED = (
    '<table:table><table:table-row table:number-rows-repeated="1000000">'
    '<table:table-cell table:number-columns-repeated="1000" office:value="1"/>'
    "</table:table-row></table:table>"
)
CASES = {
    "large.toml": (lambda: "#" * 2_000_001, "limit of 2 MB"),
    "brackets.toml": (lambda: "a = " + "[" * 100_000, "nested too deeply"),
    "dots.toml": (lambda: "a." * 100_000 + "a = 1", "nested too deeply"),
    "many.toml": (
        lambda: "[reactions]\n" + "".join(f"v{i} = {{}}\n" for i in range(5_001)),
        "5,000 reactions",
    ),
    "large.csv": (lambda: "1" * 20_000_001, "limit of 20 MB"),
    "cells.csv": (lambda: "1,2\n" * 1_100_000, "2,000,000 cells"),
    "wide.csv": (lambda: "A" + ",1" * 10_000, "10,000 columns"),
    "tags.xml": (lambda: "<a/>" * 1_500_001, "1,500,000 entries"),
    "far.xlsx": (far_cell, "2,000,000 cells"),
    "packed.xlsx": (lambda: zipped("xl/sharedStrings.xml", " " * 50_000_001), "unpacks to more than 50 MB"),
    "repeated.ods": (lambda: zipped("content.xml", REPEATED), "2,000,000 cells"),
    "deep.json": (lambda: "[" * 1_000_000, "nested"),
    "deep.yaml": (lambda: "- " * 1_000_000, "nested"),
    "deep.xml": (lambda: "<a>" * 1_000_000, "nested"),
    "entities.xml": (lambda: '<!DOCTYPE sbml [<!ENTITY a "aaaa">]><sbml>&a;</sbml>', "DOCTYPE"),
    "sum.xml": (lambda: sbml(f"<apply><plus/>{'<ci>A</ci>' * 100_000}</apply>"), "5,000 parts"),
    "functions.xml": (doubling_functions, "too long"),
    "packed.xml.gz": (lambda: gzip.compress(b" " * 50_000_001, 1), "unpacks to more than 50 MB"),
}


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(chain, saved, name):
    make, message = CASES[name]
    path = saved(make(), name)
    with pytest.raises(InputError, match=message):
        if path.suffix == ".toml":
            enzemble.read_model(path)
        elif path.suffix in (".csv", ".xlsx", ".ods"):
            enzemble.read_table(path, chain)
        else:
            enzemble.convert(path)
