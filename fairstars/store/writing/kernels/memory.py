"""What Numba cannot say by itself, or only a byte at a time: see, compare and copy bytes."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from fairstars.store.writing.kernels.compiling import Bytes, Numbers, slicing_step, step

# Numba supplies the first argument of an intrinsic, which its type hints do not say.
intrinsic: Any = extending.intrinsic
_BYTES = types.uint8[::1]


class Strings(NamedTuple):
    """String i is `data[starts[i]:ends[i]]`."""

    data: Bytes
    starts: Numbers
    ends: Numbers


@slicing_step
def string(strings: Strings, at: int) -> Bytes:
    """Empty, if there is no such string."""
    if at < 0 or at >= len(strings.starts):
        return strings.data[:0]
    return strings.data[strings.starts[at] : strings.ends[at]]


@intrinsic(prefer_literal=True)
def bytes_of(typing: Any, record: Any, field: Any) -> Any:
    """A view of a record's field; or, with "", of all the record."""
    name = field.literal_value
    size = record.dtype[name].itemsize if name else record.size
    start = record.offset(name) if name else 0

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view, one = context.make_array(_BYTES)(context, builder), cgutils.intp_t(1)
        data = cgutils.pointer_add(builder, values[0], start, cgutils.voidptr_t)
        shape = [cgutils.intp_t(size)]
        context.populate_array(
            view, data=data, shape=shape, strides=[one], itemsize=one, meminfo=None
        )
        return view._getvalue()

    return _BYTES(record, field), generate


def _views(context: Any, builder: Any, values: Any) -> tuple[Any, Any, Any]:
    """Where two arrays begin, and the length of the shorter."""
    one, other = (context.make_array(_BYTES)(context, builder, value) for value in values)
    shorter = builder.icmp_signed("<", one.nitems, other.nitems)
    return one.data, other.data, builder.select(shorter, one.nitems, other.nitems)


@intrinsic
def compare(typing: Any, one: Any, other: Any) -> Any:
    """Below 0, 0 or above, by as many bytes as both have."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = _views(context, builder, values)
        kind = ir.FunctionType(cgutils.int32_t, [each.type for each in arguments])
        memcmp = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
        return builder.sext(builder.call(memcmp, arguments), cgutils.intp_t)

    return types.intp(_BYTES, _BYTES), generate


@intrinsic
def copy(typing: Any, target: Any, source: Any) -> Any:
    """As many bytes as both have. They must not overlap."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cgutils.raw_memcpy(builder, *_views(context, builder, values), 1)

    return types.none(_BYTES, _BYTES), generate


@step
def equal(one: Bytes, other: Bytes) -> bool:
    return len(one) == len(other) and compare(one, other) == 0


@step
def big_endian(raw: Bytes) -> int:
    number = 0
    for byte in raw:
        number = number << 8 | byte
    return number
