"""Settings of the C allocator, for processes that exist to run lse: the command, and a cluster's workers."""

import sys

_OPTIONS = {-8: 1, -3: 32 << 20, -1: 64 << 20}  # M_ARENA_MAX, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD


def tune_malloc() -> None:
    """By default glibc gives each thread a heap of its own, and faults in fresh pages for every block's arrays."""
    if sys.platform == "linux":
        import ctypes

        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
            for parameter, value in _OPTIONS.items():
                set_option(parameter, value)
