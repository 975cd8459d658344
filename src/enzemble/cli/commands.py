"""A command made from the declared signature of the public function of its name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

import enzemble
from enzemble.api.declaration import Option, declared
from enzemble.cli.terminal import progress_bar
from enzemble.errors import InputError, shown

_READ_BY_TYPER = (bool, int, float, int | None, float | None)


@dataclass(frozen=True)
class Call:
    """A public function with the `arguments` from a command line, for a presenter to carry out."""

    name: str
    arguments: dict[str, Any]

    def takes(self, parameter: str) -> bool:
        return parameter in inspect.signature(getattr(enzemble, self.name)).parameters

    def __call__(self, **more: Any) -> Any:
        function = getattr(enzemble, self.name)
        if not self.takes("progress"):
            return function(**self.arguments, **more)
        with progress_bar() as progress:
            return function(**self.arguments, **more, progress=progress)


def command_for(name: str, presenter: Callable[..., None]) -> Callable[..., None]:
    """What Typer needs. `presenter` gets the `Call`, and any options that it declares itself."""
    function, own = getattr(enzemble, name), list(declared(presenter))
    offered = [(parameter, option) for parameter, option in declared(function) if not option.python_only]

    def command(**typed: Any) -> None:
        arguments = {
            parameter.name: _parsed(typed[parameter.name], parameter, option)
            for parameter, option in offered
            if typed[parameter.name] not in (None, [])
        }
        presenter(Call(name, arguments), **{parameter.name: typed[parameter.name] for parameter, _ in own})

    parameters = [_for_typer(*pair) for pair in own + offered]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    paragraphs = function.__doc__.partition("\n\nArgs:")[0].split("\n\n")
    command.__doc__ = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
    return command


def _for_typer(parameter: inspect.Parameter, option: Option) -> inspect.Parameter:
    kind, default = parameter.annotation, parameter.default
    if kind not in _READ_BY_TYPER:
        kind = list[str] if option.many else str
        default = default if default is parameter.empty or isinstance(default, str) else None
    default = parameter.empty if option.required else default
    about: dict[str, Any] = {"help": option.help, "metavar": option.metavar, "rich_help_panel": option.panel}
    if not (flags := _flags(parameter, option)):
        info = typer.Argument(**about, show_default=False)
    else:
        about["help"] += " Repeat for more." * option.many
        info = typer.Option(*flags, **about, show_default=option.default or bool(default))
    return parameter.replace(kind=parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def _flags(parameter: inspect.Parameter, option: Option) -> tuple[str, ...]:
    if option.flags or parameter.kind is not parameter.KEYWORD_ONLY:
        return option.flags
    word = parameter.name.replace("_", "-")
    return (f"--{word}/--no-{word}" if parameter.default is True else f"--{word}",)


def _parsed(typed: Any, parameter: inspect.Parameter, option: Option) -> Any:
    try:
        return option.parse(typed) if option.parse else typed
    except ValueError:
        fault = f"cannot read {shown(' '.join(typed) if option.many else typed)}"
        raise InputError.at(_flags(parameter, option)[0], fault, f"Write it like {option.metavar}") from None
