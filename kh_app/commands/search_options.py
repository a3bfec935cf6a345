"""Makes a command's options from those that kh_core.search.options declares."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from kh_core.search.options import Conditions, Day, Names, Numbers, Option, Surroundings, declared

Command = TypeVar("Command", bound=Callable[..., None])


def options_of(options: type, *only: str) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name, kind, option in reversed(list(declared(options))):
            if name in only or not only:
                flag = option.flag or f"--{name.replace('_', '-')}"
                command = click.option(flag, name, **_typed(kind, option))(command)
        return command

    return decorate


def _typed(kind: Any, option: Option) -> dict[str, Any]:
    """Gives click's settings for an option of this type. Bounds are left to the search, which checks them for all."""
    if kind == Conditions:
        return {"multiple": True, "callback": _conditions, "help": f"{option.description} Or FIELD=VALUE, repeated."}
    if kind in (Names, Numbers):
        settings = {"help": f"{option.description} May be repeated.", "callback": lambda _, __, given: given or None}
        return settings | {"multiple": True, "type": str if kind == Names else int}
    settings = {"help": option.description, "default": option.default, "show_default": bool(option.default)}
    if get_origin(kind) is Literal:
        return settings | {"type": click.Choice(get_args(kind))}
    if kind == Surroundings:
        return settings | {"type": str, "metavar": "N|section"}
    if kind == Day:
        return settings | {"type": click.DateTime(["%Y-%m-%d"])}
    return settings | ({"is_flag": True} if kind is bool else {"type": (*get_args(kind), kind)[0]})


def _conditions(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, object]:
    from kh_core.search import conditions

    try:
        return conditions.parse(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
