"""What Numba cannot say by itself: add table rows as whole vectors, and fetch them early."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

WIDTH = 16

# Numba supplies the first argument of an intrinsic, which its type hints do not say.
intrinsic: Any = extending.intrinsic


class _Array:
    """A C-ordered array inside generated code."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.array = context.make_array(kind)(context, builder, value)
        self.vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)

    def item(self, index: Any) -> Any:
        indices = [index, index.type(0)][: self.kind.ndim]
        checked = self.context.enable_boundscheck
        return cgutils.get_item_pointer(
            self.context, self.builder, self.kind, self.array, indices, boundscheck=checked
        )

    def row(self, index: Any) -> Any:
        return self.builder.bitcast(self.item(index), self.vector.as_pointer())

    def load(self, index: Any) -> Any:
        return self.builder.load(self.row(index), align=1)


def _arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[_Array]:
    pairs = zip(signature.args, values, strict=True)
    return [_Array(context, builder, kind, value) for kind, value in pairs if kind != types.none]


@intrinsic
def sum_rows(typing: Any, table: Any, slots: Any, total: Any) -> Any:
    """`total[:] = table[slots].sum(axis=0)`: int8 rows into int32, or float32 into float32."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, chosen, out = _arrays(context, builder, signature, values)
        running = cgutils.alloca_once_value(builder, out.vector(None))
        with cgutils.for_range(builder, chosen.array.nitems) as loop:
            row = rows.load(builder.zext(builder.load(chosen.item(loop.index)), cgutils.intp_t))
            if table.dtype == types.int8:
                added = builder.add(builder.load(running), builder.sext(row, out.vector))
            else:
                added = builder.fadd(builder.load(running), row)
            builder.store(added, running)
        builder.store(builder.load(running), out.row(cgutils.intp_t(0)), align=1)

    return types.none(table, slots, total), generate


@intrinsic
def add_to_rows(typing: Any, table: Any, slots: Any, change: Any, rates: Any) -> Any:
    """`table[slots] += change`, in float32; times `rates[slots]` unless that is None."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, chosen, vector, *factors = _arrays(context, builder, signature, values)
        whole = vector.load(cgutils.intp_t(0))
        with cgutils.for_range(builder, chosen.array.nitems) as loop:
            slot = builder.zext(builder.load(chosen.item(loop.index)), cgutils.intp_t)
            added = builder.fmul(whole, factors[0].load(slot)) if factors else whole
            builder.store(builder.fadd(rows.load(slot), added), rows.row(slot), align=1)

    return types.none(table, slots, change, rates), generate


@intrinsic
def prefetch_row(typing: Any, table: Any, slot: Any) -> Any:
    """Ask the processor to start fetching `table[slot]`, and go on without it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _Array(context, builder, table, values[0]).item(values[1])
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # Into the second cache, which takes many more requests at once than the first.
        for_reading, second_cache, data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(prefetch, [address, for_reading, second_cache, data])

    return types.none(table, slot), generate
