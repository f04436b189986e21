"""CUDA that hangs, fails silently or still has its debugging aids."""

import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, When
from interlinked_harness.checks.inline.shapes import (
    LOOPS,
    around,
    calls,
    enclosing,
    field,
    field_text,
    mentions,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import CUDA
from interlinked_harness.core.syntax.source import descendants, text_of

_FAMILY = "inline_language_checks"
_FUNCTION = ("function_definition",)
_PER_THREAD = lazy_regex(r"\bthreadIdx\b")


def _unchecked_launches(file: SourceFile) -> Iterator[Node]:
    checks = mentions(r"LastError|(?i:check|assert)\w*\s*\(|(?:=|return)\s*cuda\w*Synchronize")
    return (launch for launch in file.nodes("kernel_call_syntax") if not checks(enclosing(launch, _FUNCTION)))


def _stalls_in_loops(file: SourceFile) -> Iterator[Node]:
    """Find each cudaDeviceSynchronize that is the last statement of a block in a loop.

    A loop that times itself, or that goes on to look at the result, has to wait, and is not reported.
    """
    measures = mentions(r"(?i)time|clock|chrono|event|bench")
    for call in calls(file, "cudaDeviceSynchronize"):
        statement = call.parent
        is_last = statement and statement.type == "expression_statement" and not statement.next_named_sibling
        if is_last and around(call, LOOPS) and not measures(enclosing(call, _FUNCTION)):
            yield call


def _device_prints(file: SourceFile) -> Iterator[Node]:
    on_device = mentions(r"\A[^{]*__(?:global|device)__")
    aborts = mentions(r"trap|assert|abort")
    for call in calls(file, "printf"):
        is_optional = around(call, ("preproc_if", "preproc_ifdef"))
        if on_device(enclosing(call, _FUNCTION)) and not is_optional:
            block = enclosing(call, ("compound_statement",))
            if not aborts(block):
                yield call


def _per_thread_names(function: Node | None) -> set[str]:
    names = {"threadIdx"}
    if not function:
        return names
    for node in descendants(function):
        if node.type == "init_declarator" and _PER_THREAD.search(field_text(node, "value")):
            names.add(field_text(node, "declarator"))
    return names


def _divergent_barriers(file: SourceFile) -> Iterator[Node]:
    """Find each __syncthreads under a condition that differs between threads.

    A condition that is the same for the whole block is safe.
    """
    per_thread = cache(_per_thread_names)
    for call in calls(file, "__syncthreads"):
        conditions = " ".join(text_of(field(each, "condition")) for each in around(call, ("if_statement",)))
        if per_thread(enclosing(call, _FUNCTION)).intersection(re.findall(r"\w+", conditions)):
            yield call


PATTERNS = (
    Pattern(
        id="cuda_kernel_launch_unchecked",
        file_types=CUDA,
        find=unexcused(_unchecked_launches),
        message="A failed kernel launch reports no error by itself. Check cudaGetLastError() after it.",
        flags=("void run(float *data) {\n    scale<<<8, 256>>>(data);\n}", "void f() { k<<<1, 1>>>(); cudaFree(p); }"),
        ignores=(
            "cudaError_t run() { scale<<<8, 256>>>(data); return cudaGetLastError(); }",
            "void run() { scale<<<8, 256>>>(data); CUDA_CHECK(cudaDeviceSynchronize()); }",
            "// scale<<<8, 256>>>(data);",
        ),
        scope=Scope.SOURCE,
        clues=("<<<",),
        family=_FAMILY,
    ),
    Pattern(
        id="cuda_device_synchronize_debug",
        file_types=CUDA,
        find=unexcused(_stalls_in_loops),
        message="Synchronizing in every iteration stalls the device. Wait once, after the loop.",
        flags=(
            "void run(int n) {\n    while (n--) {\n        step();\n        cudaDeviceSynchronize();\n    }\n}",
            "void f() { for (;;) { k<<<1, 1>>>(); cudaDeviceSynchronize(); } }",
        ),
        ignores=(
            "void f() { for (;;) { step(); } cudaDeviceSynchronize(); }",
            "void f() { for (;;) { step(); cudaDeviceSynchronize(); if (*done) break; } }",
        ),
        when=When.STOP,
        clues=("cudaDeviceSynchronize",),
        family=_FAMILY,
    ),
    Pattern(
        id="cuda_printf_in_device_code",
        file_types=CUDA,
        find=unexcused(_device_prints),
        message="printf on the device slows every thread. Remove it, or put it behind a debug macro.",
        flags=('__global__ void show(int n) {\n    printf("%d", n);\n}', '__device__ void f() { printf("here"); }'),
        ignores=(
            'void show() { printf("done"); }',
            '__global__ void f() {\n#ifdef DEBUG\nprintf("here");\n#endif\n}',
            '__device__ void f() { if (bad) { printf("bad"); __trap(); } }',
        ),
        when=When.STOP,
        clues=("printf",),
        family=_FAMILY,
    ),
    Pattern(
        id="cuda_syncthreads_in_conditional",
        file_types=CUDA,
        find=unexcused(_divergent_barriers),
        message="Only some threads reach this barrier, so the block can hang. Move it out of the condition.",
        flags=(
            "__global__ void sum() {\n    if (threadIdx.x < 16) {\n        __syncthreads();\n    }\n}",
            "__global__ void f(int n) { int i = blockIdx.x * 8 + threadIdx.x; if (i < n) { __syncthreads(); } }",
        ),
        ignores=(
            "__global__ void f() { if (blockIdx.x == 0) { __syncthreads(); } }",
            "__global__ void f() { if (threadIdx.x < 16) { add(); } __syncthreads(); }",
        ),
        weight=0.85,
        clues=("__syncthreads",),
        family=_FAMILY,
    ),
)
