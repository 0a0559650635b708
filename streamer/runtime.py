"""ONNX Runtime, set up the same way for every file, and the choice of device."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Literal, TypeAlias

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is imported

import onnxruntime
from onnxruntime import InferenceSession

from streamer.bundle import sha256
from streamer.errors import DeviceError
from streamer.saving import replacing

log = logging.getLogger(__name__)
Session: TypeAlias = InferenceSession
Device = Literal["auto", "cpu", "cuda"]
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_SLOWER = {"SkipLayerNormFusion"}  # on short sequences, than the two operators that it replaces
_INSTALL = (
    "pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'"
)


def open_session(model: Path | bytes, provider: str = CPU, threads: int = 1) -> Session:
    options = onnxruntime.SessionOptions()
    # The models are small: more workers use more cores better than more threads do.
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    # A thread that spins while it waits takes the core from the one that it waits for.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a plan for every input length
    session = InferenceSession(
        model, options, [provider], enable_fallback=False, disabled_optimizers=_SLOWER
    )
    if provider not in session.get_providers():  # it falls back to the CPU without a word
        raise DeviceError(f"onnxruntime could not start {provider}. Check the GPU and its driver.")
    return session


def open_rewritten(published: Path, rewrite: Callable[[Path], bytes], version: int) -> Session:
    """Our own graph of someone's published weights. It is made once, and kept beside them."""
    kept = published.with_name(f"{published.stem}-{sha256(published)[:8]}-graph{version}.onnx")
    with suppress(Exception):  # missing or damaged
        return open_session(kept)
    graph = rewrite(published)
    with suppress(OSError), replacing(kept) as partial:  # the folder may be read-only
        partial.write_bytes(graph)
    return open_session(graph)


def choose_provider(device: Device, probe: Path) -> str:
    """The provider for the device. `cuda` fails loudly, where `auto` settles for the CPU."""
    if device == "cpu":
        return CPU
    clash = _installed("onnxruntime") and _installed("onnxruntime-gpu")
    try:
        if clash and CUDA not in onnxruntime.get_available_providers():
            raise DeviceError(f"onnxruntime has overwritten onnxruntime-gpu. Run: {_INSTALL}")
        if CUDA not in onnxruntime.get_available_providers():
            raise DeviceError(f"CUDA needs onnxruntime-gpu. Run: {_INSTALL}")
        onnxruntime.preload_dlls()
        open_session(probe, CUDA)
    except Exception as error:  # onnxruntime has no one class for a GPU that will not start
        if device == "cuda":
            raise DeviceError(str(error)) from None
        if _installed("onnxruntime-gpu"):
            log.warning("using %s: %s", CPU, error)
        return CPU
    if clash:
        log.warning("using %s, but onnxruntime and onnxruntime-gpu clash. Run: %s", CUDA, _INSTALL)
    return CUDA


def _installed(distribution: str) -> bool:
    return any(metadata.distributions(name=distribution))
