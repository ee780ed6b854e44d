"""How an estimator is pickled: a format number, and plain arrays under the names of classes.

No module is named, so files may move, and nothing of scikit-learn's is held, so it may change.
"""

import sys
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

import hybrid

FORMAT = 4


class Stored(BaseEstimator):
    """An estimator whose pickles load in every later release."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not _is_ours(type(self)):  # a user's subclass, which pickle finds in the usual way
            return object.__reduce_ex__(self, max(protocol, 2))
        return restore, (type(self).__name__, FORMAT), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "fields": _pack(vars(self), {})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.keys() == {"format", "fields"}:
            version = state["format"]
            _check_format(version)
            state = _unpack(state["fields"], {})
        else:
            version = 2 if "_hybrid_version" in state else 1
        if version < FORMAT:
            state = import_module("hybrid._migration").upgrade(self, state, version)
        self.__dict__.update(state)


def restore(name: str, version: int) -> Any:
    """Return an empty estimator for ``pickle`` to fill. It is all that a pickle names."""
    _check_format(version)
    return object.__new__(find_class(name))


restore.__module__ = "hybrid"


def find_class(name: str) -> type:
    """Return the package's one class of this name."""
    for name_in_package in hybrid.__all__:  # these load on first use
        getattr(hybrid, name_in_package)
    modules = [module for key, module in list(sys.modules.items()) if key.startswith("hybrid.")]
    for module in modules:
        found: Any = vars(module).get(name)
        if _is_ours(found):
            return found
    found = vars(import_module("hybrid._migration")).get(name)  # a class of an earlier format
    if _is_ours(found):
        return found
    raise ValueError(f"This pickle holds a {name}, which this version of hybrid does not have.")


def _check_format(version: int) -> None:
    if version > FORMAT:
        raise ValueError(
            f"This estimator was pickled in format {version}, by a newer version of hybrid than "
            f"this one, which reads formats up to {FORMAT}. Upgrade the package."
        )


def _is_ours(kind: Any) -> bool:
    return isinstance(kind, type) and kind.__module__.startswith("hybrid.")


def _fields(item: Any) -> dict[str, Any]:
    """Return what an object holds, less what it can compute again."""
    if hasattr(item, "_asdict"):
        return item._asdict()
    cached = [name for name, part in vars(type(item)).items() if isinstance(part, cached_property)]
    return {name: value for name, value in vars(item).items() if name not in cached}


def _pack(item: Any, seen: dict[int, Any]) -> Any:
    """Replace each of the package's objects by a dictionary. What was shared stays shared."""
    if _is_ours(item):  # as in HybridModelClassifier(GaussianModel)
        return {"__class__": item.__name__}
    if _is_ours(type(item)):
        if id(item) not in seen:
            fields = _fields(item)
            seen[id(item)] = {"__class__": type(item).__name__, "fields": _pack(fields, seen)}
        return seen[id(item)]
    return _map(_pack, item, seen)


def _unpack(item: Any, seen: dict[int, Any]) -> Any:
    if type(item) is not dict or "__class__" not in item:
        return _map(_unpack, item, seen)
    kind = find_class(item["__class__"])
    if "fields" not in item:
        return kind
    if id(item) not in seen:
        fields = _unpack(item["fields"], seen)
        if issubclass(kind, tuple):
            seen[id(item)] = kind(**fields)
        else:
            seen[id(item)] = object.__new__(kind)
            vars(seen[id(item)]).update(fields)
    return seen[id(item)]


def _map(convert: Callable[[Any, dict], Any], item: Any, seen: dict[int, Any]) -> Any:
    if type(item) is dict:
        return {key: convert(value, seen) for key, value in item.items()}
    if type(item) in (list, tuple):
        return type(item)(convert(value, seen) for value in item)
    return item
