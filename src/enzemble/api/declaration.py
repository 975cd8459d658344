"""One declaration for each option: an `Option` in the annotation of a public function's parameter.

The function's checks and docstring are made from it here, and the command's flags and help in `cli`. Since the
help needs every signature, a module that holds one imports numerical libraries only inside its functions.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar, get_args, get_origin

from enzemble.api.checks import Check, choice
from enzemble.errors import InputError, InputProblem, refuse

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Option:
    """What a parameter means and may be, and how a command line spells it.

    Args:
        help: For both the docstring and the command's help.
        check: Refuses a bad value, or gives it in the form that the function uses. A `Literal` needs none.
        default: The default in words, where its value does not say it.
        metavar: What stands for the value in the help.
        flags: Where they are not the parameter's name. A positional parameter without any is an argument.
        parse: Makes the value from what was typed. A number or a switch needs none.
        many: The command takes it more than once, and `parse` gets a list.
        panel: The heading that it comes under in the help.
        required: The command needs it, though the function does not.
        python_only: The command does not offer it.
    """

    help: str
    check: Check | None = None
    default: str | None = None
    metavar: str | None = None
    flags: tuple[str, ...] = ()
    parse: Callable[[Any], Any] | None = None
    many: bool = False
    panel: str | None = None
    required: bool = False
    python_only: bool = False


def declared(function: Callable[..., Any]) -> Iterator[tuple[inspect.Parameter, Option]]:
    """Each parameter that has an `Option`, annotated with its plain type."""
    for parameter in inspect.signature(getattr(function, "__wrapped__", function)).parameters.values():
        for option in getattr(parameter.annotation, "__metadata__", ()):
            kind = parameter.annotation.__origin__
            if get_origin(kind) is Literal:
                option = replace(option, check=choice(*get_args(kind)), metavar="|".join(get_args(kind)))
            yield parameter.replace(annotation=getattr(kind, "__forward_arg__", kind)), option


def command(function: Callable[P, R]) -> Callable[P, R]:
    """`function`, which now refuses all its bad options at once, and describes each in its docstring."""
    options = list(declared(function))
    signature = inspect.signature(function).replace(parameters=[parameter for parameter, _ in options])

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            given = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        given.apply_defaults()
        problems: list[InputProblem] = []
        for parameter, option in options:
            value = given.arguments[parameter.name]
            if option.check and not (value is None and parameter.default is None):
                try:
                    given.arguments[parameter.name] = option.check(parameter.name, value)
                except InputError as error:
                    problems += error.problems
        refuse(problems)
        return function(*given.args, **given.kwargs)

    purpose, heading, result = (inspect.getdoc(function) or "").partition("\n\nReturns:")
    checked.__doc__ = (
        "\n".join([purpose, "", "Args:", *(_entry(*pair) for pair in options)]) + heading + result
    )
    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked


def _entry(parameter: inspect.Parameter, option: Option) -> str:
    words = f"{parameter.name}: {option.help}" + (f" Default: {option.default}." if option.default else "")
    return textwrap.fill(words, 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
