"""Runs of named tuples, laid out in memory.

Numba takes tens of microseconds to pass a tuple of many spans from Python. A run of them is one word, and a kernel
reads `tuples[n]`. Their members are spans, records, integers, booleans, and tuples or runs of these.

Between kernels, too, a tuple is copied word by word at every call. One that is passed `by_reference` is a single word,
from which each member is read where it is used; a member that is a tuple is a reference again.
"""

import operator
from itertools import count
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import int64, types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, type_callable, unbox

from dbgen.kernel.bounds import guarded
from dbgen.kernel.emit import I64
from dbgen.kernel.spans import Span, unbox_handle

Named = TypeVar("Named", bound=tuple)


class TuplesType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Tuples[{item}]")


def _tuples_type(item: tuple) -> TuplesType:
    """All named tuples of one class must have members of the same kinds."""
    if type(item) is tuple or type(item) not in _TUPLES_TYPES:
        _TUPLES_TYPES[type(item)] = known = TuplesType(numba.typeof(item))
        return known
    return _TUPLES_TYPES[type(item)]


_TUPLES_TYPES: dict[type, TuplesType] = {}


class Tuples:
    """Room for `length` tuples like `first`, which fills the first place. It does not keep their members alive."""

    def __init__(self, first: tuple, length: int = 1) -> None:
        self._width = len(_words(first))
        self._memory = Span.zeros(length * self._width, sparse=True)
        self.handle = self._memory.handle
        self._numba_type_ = _tuples_type(first)
        self[0] = first

    def __setitem__(self, index: int, item: tuple) -> None:
        self._memory.array[index * self._width : (index + 1) * self._width] = _words(item)

    def __getitem__(self, index: int) -> Any:
        raise TypeError("only kernels read them")


class ReferenceType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Reference[{item}]")


class _Reference:
    def __init__(self, item: tuple) -> None:
        self._item, self._memory = item, Span(np.array(_words(item), np.int64))
        if type(item) not in _REFERENCE_TYPES:
            _REFERENCE_TYPES[type(item)] = ReferenceType(numba.typeof(item))
        self.handle, self._numba_type_ = self._memory.handle, _REFERENCE_TYPES[type(item)]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._item, name)


_REFERENCE_TYPES: dict[type, ReferenceType] = {}


def by_reference(item: Named) -> Named:
    """It keeps the named tuple alive, and has its members. All of one class must have members of the same kinds."""
    return cast(Named, _Reference(item))


def _words(item: tuple) -> list[int]:
    words = []
    for member in item:
        if isinstance(member, tuple):
            words += _words(member)
        else:
            words.append(member if isinstance(member, int) else member.handle)
    return words


@register_model(ReferenceType)
@register_model(TuplesType)
class _TuplesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tuples: TuplesType) -> None:
        super().__init__(manager, tuples, I64.as_pointer())


unbox(TuplesType)(unbox_handle)
unbox(ReferenceType)(unbox_handle)


@type_callable(operator.getitem)
def _type_of_item(_: Any) -> Any:
    return lambda run, index: run.item if isinstance(run, TuplesType) and isinstance(index, types.Integer) else None


def _width(kind: Any) -> int:
    return sum(map(_width, kind)) if isinstance(kind, types.BaseTuple) else 1


@lower_builtin(operator.getitem, TuplesType, types.Integer)
def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[1], signature.args[1], int64)
    first, offsets = builder.gep(arguments[0], [builder.mul(index, I64(_width(signature.return_type)))]), count()

    def load(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [load(member) for member in kind])
        return _load(context, builder, builder.gep(first, [I64(next(offsets))]), kind)

    return load(signature.return_type)


def _load(context: Any, builder: Any, address: Any, kind: Any) -> Any:
    word, native = guarded(context, builder).load(address), context.get_value_type(kind)
    return (
        builder.inttoptr(word, native)
        if isinstance(native, ir.PointerType)
        else context.cast(builder, word, int64, kind)
    )


@infer_getattr
class _Members(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:
        kind = dict(zip(reference.item.fields, reference.item, strict=True)).get(name)
        return ReferenceType(kind) if isinstance(kind, types.BaseTuple) else kind


@lower_getattr_generic(ReferenceType)
def _member(context: Any, builder: Any, reference: ReferenceType, first: Any, name: str) -> Any:
    index = reference.item.fields.index(name)
    address, kind = builder.gep(first, [I64(sum(map(_width, reference.item.types[:index])))]), reference.item[index]
    return address if isinstance(kind, types.BaseTuple) else _load(context, builder, address, kind)
