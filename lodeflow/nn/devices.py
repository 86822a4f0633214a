"""Where a net computes, in which precision, and on how many threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import TypeVar

import torch
from more_itertools import chunked
from torch import Tensor

from lodeflow import threads
from lodeflow.errors import ConfigError

Piece = TypeVar("Piece")
# Below so many FLOPs for a batch, threads and casts cost more than they save.
HEAVY_FLOPS = 100e6
LARGEST_KEPT_BLOCK = 33_000_000

# PyTorch has one thread count and one random state for the whole process.
_turn = RLock()


def choose_device(name: str = "auto") -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind in present if present[kind])
    if not present[name]:
        raise ConfigError(f"device: PyTorch finds no {name} device here. Use `auto` or `cpu`.")
    return torch.device(name)


def device_to_score_on(trained_on: str) -> torch.device:
    """A net that was trained on a GPU does not need one."""
    return choose_device("cpu" if trained_on == "cpu" else "auto")


def has_bfloat16(device: torch.device) -> bool:
    """In hardware; emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    abilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(map(abilities.get, ("avx512_bf16", "amx_bf16")))


@contextmanager
def within_memory() -> Iterator[None]:
    """CUDA's allocator, its driver and Apple's each raise their own kind of `RuntimeError`."""
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error):
            raise
        raise ConfigError(
            "The GPU's memory is full. Free it, or give the net a lower `batch_size` or "
            "`device: cpu`."
        ) from None


@contextmanager
def computing() -> Iterator[None]:
    """Hold PyTorch to one thread, so that its sums have one order. `side_by_side` uses the rest."""
    # Once glibc has freed a block so large, it keeps twice as much, and does not hand each batch's
    # memory back to the system, to fetch it again page by page.
    torch.empty(LARGEST_KEPT_BLOCK, dtype=torch.uint8)
    with _turn, within_memory():
        before = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def side_by_side(
    function: Callable[[Piece], Tensor], pieces: Sequence[Piece], threads_each: int = 1
) -> list[Tensor]:
    """`function` of each piece, on the run's threads. Call it while `computing`."""

    def work(piece: Piece) -> Tensor:
        if torch.get_num_threads() != threads_each:  # each thread has a count of its own
            torch.set_num_threads(threads_each)
        return function(piece)

    at_once = threads.thread_count() // threads_each
    apply = threads.pool().map if at_once > 1 else map
    return [found for some in chunked(pieces, at_once) for found in apply(work, some)]


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Leave the caller's random state as it was."""
    gpus = [0] if device and device.type != "cpu" else []
    with _turn, torch.random.fork_rng(gpus, device_type=device.type if device and gpus else "cuda"):
        (torch.manual_seed if gpus else torch.default_generator.manual_seed)(seed)
        yield
