"""An FM's weights, and their file: safetensors, holding only the features that have any."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bucketfm.errors import BucketfmError
from bucketfm.fm.examples import cast_fields
from bucketfm.storage import Location

FORMAT = 2


@dataclass(frozen=True)
class Weights:
    """logit = bias + sum_i linear[i] x_i + sum_{i<j} <factors[i], factors[j]> x_i x_j"""

    bias: float
    linear: np.ndarray  # float32[features]
    factors: np.ndarray  # float32[features, rank]

    def __post_init__(self) -> None:
        cast_fields(self, linear=np.float32, factors=np.float32)
        if self.factors.ndim != 2 or len(self.factors) != len(self.linear):
            raise ValueError(f"{len(self.linear)} linear weights came with factors of shape {self.factors.shape}")

    @property
    def n_features(self) -> int:
        return len(self.linear)

    @property
    def rank(self) -> int:
        return self.factors.shape[1]

    def sparse(self) -> SparseWeights:
        held = self.linear != 0
        held[~held] = self.factors[~held].any(axis=1)
        rows = np.flatnonzero(held)
        return SparseWeights(self.bias, self.n_features, rows, self.linear[rows], self.factors.take(rows, axis=0))


@dataclass(frozen=True)
class SparseWeights:
    """The weights of the features in `rows`. Those of all others are zero."""

    bias: float
    n_features: int
    rows: np.ndarray  # int32[kept], ascending
    linear: np.ndarray  # float32[kept]
    factors: np.ndarray  # float32[kept, rank]

    def __post_init__(self) -> None:
        cast_fields(self, rows=np.int32, linear=np.float32, factors=np.float32)

    def dense(self) -> Weights:
        linear = np.zeros(self.n_features, np.float32)
        factors = np.zeros((self.n_features, self.factors.shape[1]), np.float32)
        linear[self.rows], factors[self.rows] = self.linear, self.factors
        return Weights(self.bias, linear, factors)

    def only(self, wanted: np.ndarray) -> SparseWeights:
        """The weights of the features that the mask `wanted` marks."""
        kept = np.flatnonzero(wanted[self.rows])
        return SparseWeights(self.bias, self.n_features, self.rows[kept], self.linear[kept], self.factors.take(kept, 0))

    def save(self, file: Location) -> None:
        self._write(file, {"rows": self.rows, "linear": self.linear, "factors": self.factors})

    def save_small(self, file: Location) -> None:
        """For publishing: float16, which is right to three digits, and a bit for each feature to mark the rows."""
        held = np.zeros(self.n_features, np.bool_)
        held[self.rows] = True
        linear, factors = self.linear.astype(np.float16), self.factors.astype(np.float16)
        self._write(file, {"held": np.packbits(held), "linear": linear, "factors": factors})

    def _write(self, file: Location, arrays: dict[str, np.ndarray]) -> None:
        scalars = {"format": [FORMAT], "n_features": [self.n_features], "bias": [float(self.bias)]}
        file.write_arrays({name: np.array(value) for name, value in scalars.items()} | arrays)

    @staticmethod
    def load(file: Location) -> SparseWeights:
        arrays = file.read_arrays()
        if (found := arrays["format"].item()) > FORMAT:
            raise BucketfmError(f"{file} has format {found}, and this bucketfm reads up to {FORMAT}. Upgrade bucketfm.")
        rows = arrays["rows"] if "rows" in arrays else np.flatnonzero(np.unpackbits(arrays["held"]))
        return SparseWeights(
            arrays["bias"].item(), arrays["n_features"].item(), rows, arrays["linear"], arrays["factors"]
        )
