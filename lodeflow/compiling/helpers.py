"""Functions that only kernels call.

Numba would optimise each and make machine code of it, and then do both again in each caller.
"""

# mypy: allow-untyped-decorators

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import compiler
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from lodeflow.compiling.pipeline import KernelCompiler, KernelLibrary

F = TypeVar("F", bound=Callable[..., Any])


class _HelperLibrary(KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Its callers will."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(KernelCompiler):
    library_class = _HelperLibrary
    is_inlined = False

    def define_pipelines(self) -> list[PassManager]:
        # Only now, so that it shares with its caller what Numba has compiled of `min` and `int`.
        flags = self.state.flags
        flags.no_compile = flags.no_cpython_wrapper = True
        flags.forceinline = self.is_inlined
        return super().define_pipelines()


class _InnerCompiler(_HelperCompiler):
    is_inlined = True


def inner(helper: F) -> F:
    """Let kernels call `helper`, as if it were written in them and under their options.

    Unlike `inline="always"`, it is translated once for all its calls. Arguments go by position.
    """
    return _register(helper, _InnerCompiler)


def outlined(helper: F) -> F:
    """Like `inner`, for a long helper with several calls, which LLVM need not copy to each."""
    return _register(helper, _HelperCompiler)


def _register(helper: F, pipeline: type[KernelCompiler]) -> F:
    results: dict[Any, Any] = {}

    def compiled_for(kinds: tuple[Any, ...]) -> Any:
        flags = ConfigStack().top()
        if (key := (kinds, flags.summary())) not in results:
            contexts = cpu_target.typing_context, cpu_target.target_context
            results[key] = compiler.compile_extra(
                *contexts, helper, kinds, None, flags.copy(), {}, pipeline_class=pipeline
            )
        return results[key]

    class Typing(AbstractTemplate):
        key = staticmethod(helper)

        def generic(self, kinds: tuple[Any, ...], _: Any) -> Any:
            return compiled_for(tuple(map(types.unliteral, kinds))).signature

    @lower_builtin(helper, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled_for(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    infer_global(helper, types.Function(Typing))
    return helper
