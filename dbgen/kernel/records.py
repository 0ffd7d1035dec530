"""Records: kernel state with named fields.

    class Frame(Record):
        square: int
        started: bool

Each field takes one word. A record stands in a run of others like it, as an item does in a span: `frame + 1` is the
next, and nothing checks bounds. Python and kernels read and write the same fields.
"""

import operator
from typing import Any, ClassVar, Self

import numpy as np
from numba import boolean, int64, types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, type_callable, unbox

from dbgen.kernel.emit import I64
from dbgen.kernel.spans import Span, unbox_handle

_FIELD_TYPES = {int: int64, bool: boolean}


class RecordType(types.Type):
    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        super().__init__(f"{name}({', '.join(f'{field}: {kind}' for field, kind in fields.items())})")


class Record:
    """Python's side of a record. Subclasses list their fields, as `int` or `bool`."""

    _numba_type_: ClassVar[RecordType]

    def __init_subclass__(cls) -> None:
        fields = cls.__annotations__
        cls._numba_type_ = RecordType(cls.__name__, {name: _FIELD_TYPES[kind] for name, kind in fields.items()})
        for index, (name, kind) in enumerate(fields.items()):
            setattr(cls, name, _field(index, kind))

    def __init__(self, words: Span) -> None:
        self._words, self.handle = words, words.handle

    @classmethod
    def zeros(cls, count: int = 1) -> Self:
        """The first of so many."""
        return cls(Span.zeros(count * len(cls._numba_type_.fields)))

    def column(self, field: str) -> np.ndarray:
        """A view of one field of this record and of all that follow it."""
        fields = list(self._numba_type_.fields)
        return self._words.array[fields.index(field) :: len(fields)]

    def __add__(self, count: int) -> Self:
        return type(self)(self._words + count * len(self._numba_type_.fields))


def _field(index: int, kind: type) -> property:
    return property(lambda self: kind(self._words[index]), lambda self, value: self._words.__setitem__(index, value))


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record: RecordType) -> None:
        super().__init__(manager, record, I64.as_pointer())


unbox(RecordType)(unbox_handle)


@infer_getattr
class _Fields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return record.fields.get(name)


def _address(builder: Any, record: RecordType, first_word: Any, name: str) -> Any:
    return builder.gep(first_word, [I64(list(record.fields).index(name))], inbounds=True)


@lower_getattr_generic(RecordType)
def _get(context: Any, builder: Any, record: RecordType, first_word: Any, name: str) -> Any:
    return context.cast(builder, builder.load(_address(builder, record, first_word, name)), int64, record.fields[name])


@lower_setattr_generic(RecordType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    record, given = signature.args
    value = context.cast(builder, arguments[1], given, record.fields[name])
    word = context.cast(builder, value, record.fields[name], int64)
    builder.store(word, _address(builder, record, arguments[0], name))


def _later(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    count = context.cast(builder, arguments[1], signature.args[1], int64)
    return builder.gep(arguments[0], [builder.mul(count, I64(len(signature.args[0].fields)))], inbounds=True)


def _type_of_sum(record: Any, count: Any) -> Any:
    return record if isinstance(record, RecordType) and isinstance(count, types.Integer) else None


for _add in (operator.add, operator.iadd):
    type_callable(_add)(lambda _: _type_of_sum)
    lower_builtin(_add, RecordType, types.Integer)(_later)
