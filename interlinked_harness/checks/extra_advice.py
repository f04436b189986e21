"""The advice and the guesses that are off by default, because they would not change what an agent does next.

`advice: "all"` turns them all on, and each one's own key turns it on alone. The reference lists the reasons.
"""

_NO_STEP = "It describes the project, and suggests nothing to do."
_FROM_THE_PAST = "Earlier failures do not say what to do about this edit."
_USUALLY_MEANT = "In reviewed code this is nearly always intentional."
_STYLE = "It is a matter of style, on which the project's own linter has the last word."

EXTRA_ADVICE = {
    "recently_failed": "The agent has been told of the errors already, and Stop repeats those that are open.",
    **dict.fromkeys(("route_context", "sibling_awareness", "co_dependency_staleness", "import_cycles"), _NO_STEP),
    **dict.fromkeys(
        ("error_history", "hot-region", "edit-pair", "error-burst", "temporal", "sequence-pattern"), _FROM_THE_PAST
    ),
    "redundant_reread": "It comes too late to help, since the agent gets it together with the file's content.",
    "change_propagation": "It guesses from file names, and most edits need no change in those files.",
    **dict.fromkeys(("test_first", "test_proximity"), "Whether a change needs a test depends on the task."),
    **dict.fromkeys(
        (
            "dead_exports",
            "duplicate_symbols",
            "cross_file_switch_discriminant",
            "single_implementation_interface",
            "strong_typing",
            "non_null_assertion",
            "json_parse_unsafe",
            "catch_and_log",
            "lossy_error_rethrow",
            "timing_flake",
            "index_as_key",
            "ubs_hardcoded_localhost",
            "ubs_goroutine_no_waitgroup",
            "java_system_exit",
            "cuda_kernel_launch_unchecked",
            "rust_panic_in_lib",
        ),
        _USUALLY_MEANT,
    ),
    **dict.fromkeys(
        (
            "commented_out_code",
            "ubs_js_loose_equality",
            "ubs_py_none_equality",
            "throw_literal",
            "promise_reject_non_error",
            "accumulating_spread",
            "sequential_awaits",
            "mixed_sync_async_file_api",
            "rust_expect_empty_msg",
            "rust_box_dyn_error_in_pub_return",
            "swift_implicitly_unwrapped_optional",
            "swift_legacy_random",
            "swift_legacy_hashvalue",
        ),
        _STYLE,
    ),
}

# The key in `Tuning.switches` that is true with `advice: "all"`. Some advice is then given in more cases.
ALL_ADVICE = "all advice"
WHY_OFF = 'it is extra advice, which is off by default: set advice to "all", or switch it on by its own key'
