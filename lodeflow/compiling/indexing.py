"""Reading and writing one number of an array, in a few instructions.

Numba spends forty on it, which LLVM then has to remove. They were a third of all that it got.
"""

# mypy: allow-untyped-calls

from typing import Any

from numba import types
from numba.core.lowering import Lower


class DirectLower(Lower):
    """Numba's translation to LLVM, with a short cut for contiguous arrays."""

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(value.name, index.name)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        kind = self.typeof(value.name).dtype
        number = self.context.unpack_value(self.builder, kind, address)
        return self.context.cast(self.builder, number, kind, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if (address := self._address(target_var.name, index_var.name)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        kind = self.typeof(target_var.name).dtype
        return self.context.pack_value(self.builder, kind, self._cast_var(value_var, kind), address)

    def _address(self, array_name: str, index_name: str) -> Any:
        """Of `array[index]`, if that is a single number and no bounds are to be checked."""
        kind, index_kind = self.typeof(array_name), self.typeof(index_name)
        is_tuple = isinstance(index_kind, types.BaseTuple)
        kinds = index_kind.types if is_tuple else [index_kind]
        if self.context.enable_boundscheck or not (
            isinstance(kind, types.Array)
            and (kind.layout, kind.aligned, kind.ndim) == ("C", True, len(kinds))
            and all(isinstance(each, types.Integer) for each in kinds)
        ):
            return None
        builder, model = self.builder, self.context.data_model_manager[kind]
        array, index, offset = self.loadvar(array_name), self.loadvar(index_name), None
        for axis, each in enumerate(kinds):
            place = builder.extract_value(index, axis) if is_tuple else index
            place = self.context.cast(builder, place, each, types.intp)
            length = builder.extract_value(array, [model.get_field_position("shape"), axis])
            if each.signed:
                is_from_end = builder.icmp_signed("<", place, place.type(0))
                place = builder.select(is_from_end, builder.add(place, length), place)
            offset = builder.add(builder.mul(offset, length), place) if axis else place
        return builder.gep(model.get(builder, array, "data"), [offset])
