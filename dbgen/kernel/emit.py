"""Turns a function that builds LLVM instructions into an operation that kernels can call."""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from dbgen.kernel.bounds import guarded

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class SimdType(numba.types.Type):
    """Numba's type for an LLVM vector. Numba tells types apart by name, so each needs its own."""

    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


@register_model(SimdType)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, simd: SimdType) -> None:
        super().__init__(manager, simd, simd.llvm_type)


def define_operator(simd: SimdType, instruction: str, *operators: Callable[..., Any]) -> None:
    for symbol in operators:
        type_callable(symbol)(lambda _: lambda left, right: simd if left == right == simd else None)
        lower_builtin(symbol, simd, simd)(
            lambda context, builder, signature, arguments: getattr(builder, instruction)(*arguments)
        )


def define_bitwise(simd: SimdType) -> None:
    define_operator(simd, "and_", operator.and_, operator.iand)
    define_operator(simd, "or_", operator.or_, operator.ior)
    define_operator(simd, "xor", operator.xor, operator.ixor)
    type_callable(operator.invert)(lambda _: lambda vector: simd if vector == simd else None)
    lower_builtin(operator.invert, simd)(lambda context, builder, signature, arguments: builder.not_(*arguments))


def repeated(builder: Any, item: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(item.type, count)(None), item, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, count)(None))


def target_has(feature: str) -> bool:
    """Whether kernels are compiled for a processor with this feature, by LLVM's name for it."""
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return f"+{feature}" in features.split(",")


def operation(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate `emit(builder, *arguments)`, which takes up to four LLVM values and returns one or None."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            result = emit(guarded(context, builder), *arguments)
            return context.get_dummy_value() if result is None else result

        # Numba reads the number of arguments from the signature of the typing function.
        by_arity = (
            lambda context: (signature, lower),
            lambda context, a: (signature, lower),
            lambda context, a, b: (signature, lower),
            lambda context, a, b, c: (signature, lower),
            lambda context, a, b, c, d: (signature, lower),
        )
        typer = by_arity[len(signature.args)]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return decorate


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    function = builder.module.globals.get(name) or ir.Function(
        builder.module, ir.FunctionType(result, [argument.type for argument in arguments]), name
    )
    return builder.call(function, arguments)
