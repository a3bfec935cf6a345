"""What every public call does around its work, so that a mistake or an outage is one of the hub's own errors."""

import inspect
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from numbers import Integral
from types import UnionType
from typing import ParamSpec, TypeVar, get_args, get_origin

from kh_app.server.messages import checking
from kh_core.base.errors import UsageError
from kh_core.operations.session import explaining_outages

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_AS_GOOD: dict[type, type] = {int: Integral, Sequence: Collection, bool: object}
"""NumPy's integers will do for an int, a set for a sequence, and anything is true or false."""
_ADVICE = {"id": " Pass the `id` of a hit, not a key.", "since": " That is not a cursor."}


def checked(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuses an argument that is not of its annotated type. What a collection holds is checked where it is used."""
    signature = inspect.signature(call)
    expected = {
        name: _classes(parameter.annotation)
        for name, parameter in signature.parameters.items()
        if parameter.annotation is not parameter.empty and parameter.kind != parameter.VAR_KEYWORD
    }

    @wraps(call)
    def checked_call(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        for name, value in signature.bind(*arguments, **named).arguments.items():
            if name in expected and not isinstance(value, tuple(_AS_GOOD.get(each, each) for each in expected[name])):
                wanted = " or ".join(each.__name__.removesuffix("Type") for each in expected[name])
                raise UsageError(f"`{name}` must be {wanted}, not {type(value).__name__}.{_ADVICE.get(name, '')}")
        with checking(), explaining_outages():
            return call(*arguments, **named)

    return checked_call


def _classes(annotation: type) -> list[type]:
    members = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    return [get_origin(member) or member for member in members]
