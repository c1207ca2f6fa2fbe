"""A published model: from raw columns to a click probability."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from bucketfm.ensemble.manifest import seal, verify
from bucketfm.ensemble.members import Compact, Ensemble
from bucketfm.evaluation.calibration import Calibration
from bucketfm.features.batch import Batch, Columns
from bucketfm.features.encoder import Encoder
from bucketfm.features.stored import load_encoder
from bucketfm.fm.weights import SparseWeights
from bucketfm.logs.layout import Layout
from bucketfm.storage import Location
from bucketfm.threads import map_in_threads, side_by_side

if TYPE_CHECKING:
    import pandas as pd

_PIECE = 8000  # Rows for one thread at a time.


@dataclass(frozen=True)
class Model:
    layout: Layout
    encoder: Encoder
    ensemble: Ensemble
    calibration: Calibration

    @classmethod
    def load(cls, url: str) -> Model:
        folder = Location(url)
        settings = verify(folder)
        shares = settings["shares"]
        members = [Compact.of(SparseWeights.load(_member_file(folder, index))) for index in range(len(shares))]
        calibration = Calibration(**settings["calibration"])
        return cls(Layout.load(folder), load_encoder(folder), Ensemble(members, shares), calibration)

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """The click probability of each row, in order."""
        return self.score(self.layout.frame(rows))

    def score(self, columns: Columns, as_logged: bool = False) -> np.ndarray:
        """The same for canonical columns. `as_logged` keeps the values of the columns that scoring fixes."""
        if self.layout.fixed and not as_logged:
            named = (
                dict(columns)
                if isinstance(columns, Mapping)
                else dict(zip(columns.column_names, columns.columns, strict=True))
            )
            rows = len(next(iter(named.values())))
            for name, value in self.layout.fixed.items():
                is_number = name in self.layout.schema.number_columns
                named[name] = np.full(rows, value) if is_number else pa.repeat(pa.scalar(value, pa.string()), rows)
            columns = named
        return self.score_batch(Batch.of(columns, self.layout.schema, self.encoder.ordered_ids))

    def score_batch(self, batch: Batch) -> np.ndarray:
        if len(batch) <= _PIECE:
            return self._score_piece(batch)
        starts = range(0, len(batch), _PIECE)
        return np.concatenate(map_in_threads(lambda at: self._score_piece(batch.take(slice(at, at + _PIECE))), starts))

    def _score_piece(self, batch: Batch) -> np.ndarray:
        encoded = self.encoder.encode(batch, with_forest=True)
        return self.calibration.probabilities(
            self.ensemble.logits(encoded.features, encoded.bags), encoded.forest_logits
        )


def write_model(
    folder: Location,
    layout: Layout,
    encoder_folder: Location,
    members: Iterable[SparseWeights],
    shares: list[float],
    calibration: Calibration,
) -> None:
    with folder.replacing() as draft:
        for file in encoder_folder.children():
            (draft / file.name).write_bytes(file.read_bytes())
        saves = [partial(member.save_small, _member_file(draft, index)) for index, member in enumerate(members)]
        side_by_side(partial(layout.save, draft), *saves)
        seal(draft, {"shares": shares, "calibration": asdict(calibration)})


def _member_file(folder: Location, index: int) -> Location:
    return folder / f"fm_{index}.safetensors"
