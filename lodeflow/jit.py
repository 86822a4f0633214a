"""Numba's compiler, less the work that kernels have no use for.

Numba optimises each helper and makes machine code of it, and then does both again in each caller.
"""

import gc
from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

F = TypeVar("F", bound=Callable[..., Any])

# They serve `with`, `raise`, closures, array expressions and the like, which no kernel has.
IDLE_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.AnnotateTypes,
)
RELEASING_PASSES = (typed_passes.IRLegalization,)  # it marks where each variable dies


class _KernelLibrary(JITCodeLibrary):
    counts_references = True  # then early passes serve to drop the counts that cancel out

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout
        for function in module.functions if self.counts_references else ():
            if not function.is_declaration:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if self.counts_references:
            super()._optimize_final_module()
        else:
            passes, builder = self.codegen._module_pass_manager()
            passes.run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Its callers will."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(compiler.CompilerBase):
    """For the option `pipeline_class`."""

    library_class = _KernelLibrary

    def define_pipelines(self) -> list[PassManager]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.counts_references = state.flags.nrt
        state.library.enable_object_caching()
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        idle = IDLE_PASSES + (() if state.flags.nrt else RELEASING_PASSES)
        passes.passes = [step for step in passes.passes if step[0] not in idle]
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        """A compiler makes millions of objects, which the collector would walk over and over."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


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
