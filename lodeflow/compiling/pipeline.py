"""Numba's compiler, less the work that kernels have no use for."""

# mypy: allow-untyped-calls

import gc
from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager, register_pass

from lodeflow.compiling.indexing import DirectLower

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


class KernelLibrary(JITCodeLibrary):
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


@register_pass(mutates_CFG=True, analysis_only=False)
class _DirectLowering(typed_passes.NativeLowering):
    _name = "lodeflow_lowering"
    lowering_class = DirectLower


class KernelCompiler(compiler.CompilerBase):
    """For the option `pipeline_class`."""

    library_class = KernelLibrary

    def define_pipelines(self) -> list[PassManager]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.counts_references = state.flags.nrt
        state.library.enable_object_caching()
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        idle = IDLE_PASSES + (() if state.flags.nrt else RELEASING_PASSES)
        passes.passes = [
            (_DirectLowering if kind is typed_passes.NativeLowering else kind, description)
            for kind, description in passes.passes
            if kind not in idle
        ]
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
