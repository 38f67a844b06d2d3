"""How a patch is applied: a few of the engine's objects become instances of a subclass with our methods.

No attribute and no module changes. So an object keeps its identity and its settings, other engines are not
affected, and undoing a patch is one assignment to `__class__`.
"""

import copyreg
import functools
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType
from typing import Any, ClassVar, NamedTuple, SupportsIndex

from quadnms.integrations._order import Options


class Unsupported(Exception):
    """An engine is not built as expected. The message says how."""


class Mixin:
    """Our methods for one of an engine's objects. Each must have the parameters of the one it overrides."""

    #: The attributes that our methods read.
    _reads: ClassVar[tuple[str, ...]] = ()
    #: The engine's methods that run with other globals, and which those are. See `rebind`.
    _rebinds: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    #: Whether the object's own helper methods go unused, so that a user's subclass would lose its effect.
    _replaces_all: ClassVar[bool] = False
    #: Class attributes that any subclass of the engine's class needs.
    _members: ClassVar[Mapping[str, Any]] = {}
    _recipe: ClassVar["Recipe"]

    @property
    def _stock(self) -> Any:
        """This object with the engine's own methods."""
        return super(self._recipe.mixin, self)

    @property
    def _options(self) -> Options:
        return self._recipe.options

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """The patched class has no importable name, so a pickle holds its recipe."""
        reduced = super().__reduce_ex__(max(int(protocol), 2))
        if reduced[0] is copyreg.__newobj__:  # type: ignore[attr-defined]
            return _new_patched, (*self._recipe[:3], *self._recipe.options), *reduced[2:]
        return reduced


class Part(NamedTuple):
    """An object inside an engine, or None if it is missing, and what to call it in an error."""

    name: str
    target: Any
    mixin: type[Mixin]


class Engine(NamedTuple):
    """A row of the table of engines. `prepare` loads or checks what `find_parts` does not, before a patch."""

    name: str
    packages: tuple[str, ...]
    version: str
    find_parts: Callable[[Any], list[Part]]
    prepare: Callable[[Any], None] | None = None


class Recipe(NamedTuple):
    """What a patched class is made of. `stock` is `base`, the engine's own class, or a user's subclass."""

    stock: type
    base: type
    mixin: type[Mixin]
    options: Options

    @classmethod
    def of(cls, part: Part, packages: tuple[str, ...], options: Options) -> "Recipe":
        """Raises `Unsupported` unless the part is what its mixin was written for."""
        if part.target is None:
            raise Unsupported(f"it has no {part.name}")
        stock = stock_class(part.target)
        base = next((parent for parent in stock.__mro__ if package_of(parent) in packages), None)
        if base is None or (part.mixin._replaces_all and base is not stock):
            raise Unsupported(f"its {part.name} is a custom {stock.__name__}, which would lose its effect")
        for name in part.mixin._reads:
            if not hasattr(part.target, name):
                raise Unsupported(f"its {part.name} has no attribute {name}")
        _check_methods(part, base)
        return cls(stock, base, part.mixin, options)

    def build(self) -> type:
        return _patched_class(self)


def _check_methods(part: Part, base: type) -> None:
    for name, ours in vars(part.mixin).items():
        if not inspect.isfunction(ours):
            continue
        theirs = getattr(base, name, None)
        if not inspect.isfunction(theirs):
            raise Unsupported(f"its {part.name} has no method {name}")
        if name in vars(part.target):
            raise Unsupported(f"the method {name} of its {part.name} has already been replaced")
        expected, found = _parameters(ours), _parameters(theirs)
        if expected not in ("args, kwargs", found):
            raise Unsupported(f"the method {name} of its {part.name} takes ({found}), not ({expected})")
        check_globals(theirs, *part.mixin._rebinds.get(name, ()))


def _parameters(function: Callable[..., Any]) -> str:
    return ", ".join(name for name in inspect.signature(function).parameters if name != "self")


@functools.cache
def _patched_class(recipe: Recipe) -> type:
    stock, base, mixin, _ = recipe
    members = {"_recipe": recipe, "__module__": mixin.__module__, "__doc__": stock.__doc__, **mixin._members}
    # A user's own methods stay on top, and reach ours through super(). An empty subclass takes that place
    # otherwise, because the first parent decides the memory layout, which a change of class must keep.
    top = type(base.__name__, (base,), members) if stock is base else stock
    return type(stock.__name__, (top, mixin, base), members)


def _new_patched(stock: type, base: type, mixin: type[Mixin], *options: Any) -> Any:
    """Pickles name this function, and the mixins."""
    return object.__new__(Recipe(stock, base, mixin, Options(*options)).build())


def stock_class(target: Any) -> type:
    return target._recipe.stock if isinstance(target, Mixin) else type(target)


def package_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def check_globals(function: Any, *names: str) -> None:
    for name in names:
        if not inspect.isfunction(function) or name not in function.__code__.co_names:
            raise Unsupported(f"its {getattr(function, '__name__', function)} does not call {name}")


def rebind(function: Any, **replacements: Any) -> Any:
    """A copy of a function or bound method that sees `replacements` in place of its module's globals.

    It lets one engine run its own code with our functions, where a module has bound theirs at import. Call it
    for each use: the other globals, some of which are settings, are read now.
    """
    if isinstance(function, MethodType):
        return MethodType(rebind(function.__func__, **replacements), function.__self__)
    names = function.__globals__ | replacements
    copy = FunctionType(function.__code__, names, argdefs=function.__defaults__, closure=function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
