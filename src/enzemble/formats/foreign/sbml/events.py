"""When an SBML event happens, if that is known before the model is run."""

from collections.abc import Callable, Collection, Iterator

import libsbml

from enzemble.formats.foreign.sbml.description import formula_of

# Each comparison with the time on its left, and as it reads with the time on its right.
_SIGNS = {
    libsbml.AST_RELATIONAL_GEQ: (">=", "<="),
    libsbml.AST_RELATIONAL_GT: (">", "<"),
    libsbml.AST_RELATIONAL_LEQ: ("<=", ">="),
    libsbml.AST_RELATIONAL_LT: ("<", ">"),
    libsbml.AST_RELATIONAL_EQ: ("==", "=="),
}


def is_constant(text: str, changing: Collection[str]) -> bool:
    formula = formula_of(text)
    return not formula.reads_time and not any(name in changing for name in formula.names)


def timing(
    trigger: libsbml.Trigger,
    text_of: Callable[[libsbml.ASTNode], str],
    clocks: Collection[str],
    changing: Collection[str],
) -> tuple[str, str, bool] | None:
    """When `trigger` turns true, the condition that it does, and if it is only just after; or None if states decide.

    It must be a conjunction of constant tests, and of comparisons of one of `clocks` with a constant.
    """
    starts, ends, tests = [], [], []
    for node in _conjuncts(trigger.getMath()):
        if is_constant(text := text_of(node), changing):
            tests.append(text)
            continue
        if node.getType() not in _SIGNS or node.getNumChildren() != 2:
            return None
        sides = [text_of(node.getChild(i)) for i in range(2)]
        side = sides[1] in clocks
        sign, bound = _SIGNS[node.getType()][side], sides[not side]
        if sides[side] not in clocks or not is_constant(bound, changing):
            return None
        if sign in (">", ">=", "=="):
            starts.append((sign, bound))
        if sign in ("<", "<=", "=="):
            ends.append(("<" if sign == "<" else "<=", bound))
    time = f"max(0, {', '.join(bound for _, bound in starts)})" if starts else "0"
    tests += [f"{time} {sign} ({bound})" for sign, bound in ends]
    if trigger.getInitialValue():  # it counts as true before time 0, so it must be false at 0 to turn true
        late = (f"({bound}) {'>=' if sign == '>' else '>'} 0" for sign, bound in starts)
        tests.append(f"or(0, {', '.join(late)})" if starts else "0")
    return time, f"and(1, {', '.join(tests)})" if tests else "1", any(sign == ">" for sign, _ in starts)


def _conjuncts(node: libsbml.ASTNode) -> Iterator[libsbml.ASTNode]:
    if node.getType() != libsbml.AST_LOGICAL_AND:
        yield node
        return
    for i in range(node.getNumChildren()):
        yield from _conjuncts(node.getChild(i))
