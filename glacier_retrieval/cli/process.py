"""Process-wide settings, which a command may choose but a library must not."""

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # of mallopt(3)


def tune_process(training: bool = False) -> None:
    # oneDNN compiles and keeps a kernel for every shape, at up to a megabyte each. Prediction takes one size of
    # molecule after another and needs few; training meets them all in random order.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "8192" if training else "256")
    # Importing torch makes a million objects, and by default the collector would walk through them again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        # Keep freed tensors in the heap. Handing them back costs a page fault for every page of the next batch.
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 512 << 20)
