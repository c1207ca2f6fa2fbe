"""Large arrays that are made again for every bucket or epoch."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike


def recycled(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like np.empty, but on a cache line's boundary, and from Arrow's pool, which uses freed memory again.

    NumPy gets each large array from the system. In a virtual machine, first touching that can cost a second a gigabyte.
    """
    size = math.prod(shape)
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(dtype).itemsize), dtype, size).reshape(shape)
