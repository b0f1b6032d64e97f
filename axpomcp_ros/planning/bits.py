"""Random numbers and hashes for compiled code. One 64-bit draw holds several uniforms."""

import numpy as np

from axpomcp_ros.files.machine_code import inlined

STRIDE = np.uint64(0x9E3779B97F4A7C15)  # between a generator's successive counters


@inlined
def mix(bits: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def first(bits: np.uint64) -> np.float32:
    """A uniform in [0, 1), from bits 0 to 23."""
    return np.float32(np.int32(bits & np.uint64(0xFFFFFF))) * np.float32(2.0**-24)


@inlined
def second(bits: np.uint64) -> np.float32:
    """Another, from bits 24 to 47."""
    return first(bits >> np.uint64(24))


@inlined
def below(bits: np.uint64, count: int) -> np.int64:
    """An integer in [0, count), from bits 48 to 63."""
    return np.int64((bits >> np.uint64(48)) * np.uint64(count) >> np.uint64(16))


@inlined
def pick(chances: np.ndarray, start: int, count: int, uniform: np.float32) -> int:
    """An index drawn from chances[start : start + count], with no branch to mispredict."""
    index, total = 0, 0.0
    for i in range(count - 1):
        total += chances[np.uint64(start + i)]
        index += 1 if uniform >= total else 0
    return index


@inlined
def tag(place: int, chance: float) -> np.uint64:
    """One entry's share of a belief's hash, which is the sum of the shares. Chances count to six digits."""
    return mix(np.uint64(place + 1) * STRIDE) * np.uint64(np.int64(chance * 1e6 + 0.37))
