"""JAX as every learner needs it. Its settings belong to a whole process, so this is done only in workers."""

import contextlib
import ctypes
import os
import platform
import subprocess
import sys
import threading
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import jax
import jaxlib
import pooch
from jax.extend.backend import clear_backends

from lab.errors import LabError

CACHE_BYTES = 1 << 30
REUSED_BYTES = 1 << 29
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h
GPU_QUESTION = f"from {__name__} import find_gpu; print(find_gpu() is not None)"

# In place of jax.jit. XLA keeps to 256-bit vectors by default; tanh is twice as fast on wider ones.
compiled = partial(jax.jit, compiler_options={"xla_cpu_prefer_vector_width": 512})

_OPENING = threading.Lock()  # a cluster's worker may have several threads


@cache
def configure() -> None:
    """Call this before the first JAX computation of a process."""
    # One thread, however many jobs run: the size of the pool changes the order of sums, hence the
    # results, and a process a core is faster. The XLA flags do not shrink the pool; this variable does.
    os.environ["PJRT_NPROC"] = "1"
    # JAX would otherwise open every GPU, which takes memory on it. A learner that wants one asks `find_gpu`.
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_default_device", "cpu")
    # A GPU otherwise sums in the order in which its threads finish, and picks its kernels by timing them.
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true"
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # workers share the GPU
    jax.config.update("jax_compilation_cache_dir", _cache_folder())
    # A size limit also makes JAX lock the folder, so a worker never reads a half-written entry.
    jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    _reuse_memory()


def _cache_folder() -> str | None:
    """A local folder that holds only the lab's compilations, since the size limit evicts from it."""
    given = os.environ.get("JAX_COMPILATION_CACHE_DIR")
    local = given and "://" not in given
    folder = Path(f"{given}/overfit-lab") if local else pooch.os_cache("overfit-lab") / "jax"
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder) if os.access(folder, os.W_OK) else None


def _reuse_memory() -> None:
    """glibc hands a large block back to the system when it is freed, so each step would fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        jax.config.update("jax_cpu_enable_async_dispatch", False)  # another thread's heap ends at 64 MB
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)  # its threshold for mapping a block cannot be raised past 32 MB
        mallopt(M_TRIM_THRESHOLD, REUSED_BYTES)


def has_gpu() -> bool:
    """Whether a worker here would find a GPU. A child process looks, since looking starts JAX."""
    if not find_spec("jax_plugins"):  # where JAX's GPU packages install
        return False
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = subprocess.run(
        [sys.executable, "-c", GPU_QUESTION], env=environment, capture_output=True, text=True
    )
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2]
        raise LabError(f'JAX could not look for a GPU ({cause}). Set learner.device = "cpu".')
    return child.stdout.strip().endswith("True")


def find_gpu() -> jax.Device | None:
    """An NVIDIA GPU with bfloat16 and cuDNN's fused attention: compute capability 8 or later."""
    with _OPENING:
        _open_gpus()
    return next((one for one in jax.devices() if _capability(one) >= 8), None)


@cache
def _open_gpus() -> None:
    configure()
    if find_spec("jax_plugins"):
        allowed = os.environ.get("JAX_PLATFORMS", "")
        jax.config.update("jax_platforms", f"{allowed},cpu" if allowed and "cpu" not in allowed else allowed)
        clear_backends()  # a cluster's worker may have started JAX for an earlier study


def _capability(device: jax.Device) -> float:
    return float(device.compute_capability) if "cuda" in device.client.platform_version.lower() else 0


def versions() -> dict[str, str]:
    """For a learner's `identity`."""
    return {"jax": jax.__version__, "jaxlib": jaxlib.__version__}
