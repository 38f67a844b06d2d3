"""Short LLVM code for indexing and for counting references, which are most of what a kernel does.

Numba takes some 30 instructions for `array[i]`, and leaves it to the optimiser to throw 25 of them away.
Writing, printing, parsing and optimising those is much of the time that compiling takes.
"""

from typing import Any

from numba.core import config, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes


def _members(kind: Any) -> list[Any]:
    return list(kind) if isinstance(kind, types.BaseTuple) else [kind]


def _is_one_number(array: Any, index: Any) -> bool:
    return (
        isinstance(array, types.Array)
        and isinstance(array.dtype, (types.Number, types.Boolean))
        and array.aligned
        and array.layout == "C"
        and len(_members(index)) == array.ndim > 0
        and all(isinstance(member, types.Integer) for member in _members(index))
        and not config.BOUNDSCHECK
    )


class _Lower(Lower):
    def _address(self, array: Any, index: Any) -> Any:
        """Of one element of a contiguous array. As in Numba, a negative index counts from the end."""
        builder, kind = self.builder, self.typeof(index.name)
        model = self.context.data_model_manager[self.typeof(array.name)]
        fields, indices = self.loadvar(array.name), self.loadvar(index.name)
        offset = None
        for axis, member in enumerate(_members(kind)):
            at = builder.extract_value(indices, axis) if isinstance(kind, types.BaseTuple) else indices
            at = self.context.cast(builder, at, member, types.intp if member.signed else types.uintp)
            size = builder.extract_value(fields, [model.get_field_position("shape"), axis])
            if member.signed and getattr(member, "literal_value", -1) < 0:
                at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(at, size), at)
            offset = at if offset is None else builder.add(builder.mul(offset, size), at)
        return builder.gep(builder.extract_value(fields, model.get_field_position("data")), [offset])

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        array = self.typeof(value.name)
        if not _is_one_number(array, self.typeof(index.name)):
            return super().lower_getitem(resty, expr, value, index, signature)
        number = self.context.unpack_value(self.builder, array.dtype, self._address(value, index))
        return self.context.cast(self.builder, number, array.dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        array, kind = self.typeof(target_var.name), self.typeof(value_var.name)
        if not _is_one_number(array, self.typeof(index_var.name)):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        number = self.context.cast(self.builder, self.loadvar(value_var.name), kind, array.dtype)
        self.context.pack_value(self.builder, array.dtype, number, self._address(target_var, index_var))

    def _counted(self, kind: Any, value: Any) -> list[tuple[Any, Any]]:
        """The parts of a value that have a count. Numba would take all of it apart to find them."""
        model = self.context.data_model_manager[kind]
        if not (self.context.enable_nrt and model.contains_nrt_meminfo()):
            return []
        if isinstance(kind, types.Array):
            return [(model.get_type("meminfo"), model.get(self.builder, value, "meminfo"))]
        if isinstance(kind, types.BaseTuple):
            members = [(member, self.builder.extract_value(value, at)) for at, member in enumerate(kind)]
            return [part for member in members for part in self._counted(*member)]
        return [(kind, value)]

    def incref(self, typ: Any, val: Any) -> None:
        for part in self._counted(typ, val):
            super().incref(*part)

    def decref(self, typ: Any, val: Any) -> None:
        for part in self._counted(typ, val):
            super().decref(*part)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "quadnms_lowering"
    lowering_class = _Lower


class Pipeline(CompilerBase):
    """Numba's passes with this lowering, and without two that are slow even when they find nothing to do."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        has_closures = any(hasattr(constant, "co_code") for constant in self.state.func_id.code.co_consts)
        # The rewrites fuse expressions of whole arrays, where kernels have loops.
        skipped = [NopythonRewrites] if has_closures else [NopythonRewrites, InlineClosureLikes]
        pipeline.passes = [
            (_Lowering if stage is NativeLowering else stage, description)
            for stage, description in pipeline.passes
            if stage not in skipped
        ]
        pipeline.finalize()
        return [pipeline]
