"""What the learning steps leave for each other in a run's folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bucketfm.ensemble.model import Model
from bucketfm.features.encoder import Encoder
from bucketfm.features.labelled import Labelled
from bucketfm.features.stored import load_encoder
from bucketfm.fm.examples import Bags, Examples
from bucketfm.run import Run
from bucketfm.spec import Schema
from bucketfm.storage import Location

Spread = Callable[[Callable[[Any], Any], list[Any]], list[Any]]
"""Maps a top-level function over shards. On YARN the calls go to Spark's executors."""


def in_process(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    return [function(item) for item in items]


class RunFiles:
    """Reads each shared file once, so steps that run in one process can share an instance."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.schema = Schema(**run.manifest("checked")["schema"])
        self.side_tables = run.folder / "side_tables"
        self.counts = run.folder / "tables/counts"
        self.encoder_folder = run.folder / "encoder"
        self.encoded = run.folder / "encoded"
        self.members = run.folder / "members"

    def __reduce__(self) -> tuple[Any, ...]:
        """An executor is sent the run's address, and reads from storage what it needs."""
        return _reopen, (self.run.folder.url,)

    def shards(self, part: str) -> list[Location]:
        return [shard for shard in self._part(part).children() if shard.name.startswith("bucket=")]

    def bucket(self, index: int) -> Location:
        return self._part("nonclick") / f"bucket={index}"

    def _part(self, part: str) -> Location:
        return self.run.folder / f"tables/rows/part={part}"

    def sample(self, part: str) -> Location:
        return self.run.folder / f"tables/sample/part={part}"

    def read(self, rows: Location) -> Labelled:
        return Labelled.read(rows.dataset(), self.schema, self.run.manifest("buckets")["ordered_ids"])

    @cached_property
    def train_sample(self) -> Labelled:
        return self.read(self.sample("train"))

    @cached_property
    def valid_sample(self) -> Labelled:
        """Small enough to score after every epoch."""
        return self.calibration_sample.thinned(75_000, 25_000)

    @cached_property
    def calibration_sample(self) -> Labelled:
        return self.read(self.sample("valid"))

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.encoder_folder)

    @cached_property
    def model(self) -> Model:
        return Model.load((self.run.folder / "model").url)

    @cached_property
    def clicks(self) -> Examples:
        return Examples.concat([self._read_examples(shard) for shard in (self.encoded / "clicks").children()])

    @cached_property
    def valid(self) -> Examples:
        return self._read_examples(self.encoded / "valid")

    def _read_examples(self, file: Location) -> Examples:
        arrays = file.read_arrays()
        bags = Bags(arrays["starts"], arrays["bag_features"], arrays["values"]) if "starts" in arrays else None
        # The leaves come last, and were stored before valid decided whether to keep them.
        return Examples(arrays["features"][:, : self.encoder.n_fields], arrays["labels"], arrays["counts"], bags)

    def encode(self, rows: Labelled) -> Examples:
        encoded = self.encoder.encode(rows.batch)
        return Examples(encoded.features, rows.labels, rows.counts, encoded.bags)

    def training_set(self, index: int) -> list[Examples]:
        """All the clicks, and the non-clicks of one bucket."""
        return [self.copied_clicks(), self.non_clicks(index)]

    def non_clicks(self, index: int) -> Examples:
        return self.encode(self.read(self.bucket(index)))

    def copied_clicks(self) -> Examples:
        return replace(self.clicks, counts=self.clicks.counts * self.run.spec.buckets.click_copies)

    def offset(self, index: int) -> float:
        """What undoes a training set's sampling in a logit: minus ln N, for N equal buckets."""
        buckets = self.run.manifest("buckets")
        return float(np.log(buckets["sizes"][index] / buckets["non_clicks"] / self.run.spec.buckets.click_copies))


def _reopen(folder: str) -> RunFiles:
    return RunFiles(Run.open(folder))


def write_examples(examples: Examples, file: Location) -> None:
    arrays = {"features": examples.features, "labels": examples.labels, "counts": examples.counts}
    if bags := examples.bags:
        arrays |= {"starts": bags.starts, "bag_features": bags.features, "values": bags.values}
    file.write_arrays(arrays)
