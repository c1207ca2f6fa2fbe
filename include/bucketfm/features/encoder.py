"""The one feature space that all members share.

A row's one-hot fields are its IDs, then its numbers' bins, then its leaves. Features are numbered in that order too,
with the numbers' ranks, if there are any, before the bins. Ranks and tokens have values, and so go in a row's bag.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numba import njit

from bucketfm.features.batch import Batch, Tokens
from bucketfm.features.history import LIFT, RECENT_LIFT, History
from bucketfm.features.trees import Trees
from bucketfm.features.vocabulary import SLOTS, UNSEEN_SLOT, Vocabulary
from bucketfm.fm.examples import Bags
from bucketfm.memory import recycled
from bucketfm.spec import Schema

_CHUNK = 4000  # Rows whose tree inputs stay in the cache. A power of two would put all columns in the same cache sets.
_RANK_SPAN = 4


@dataclass(frozen=True)
class Encoded:
    features: np.ndarray
    bags: Bags | None
    forest_logits: np.ndarray | None


@dataclass(frozen=True)
class Encoder:
    """`edges` has the bin edges of each number, or none at all. `ratios` are pairs of numbers.

    If `ranked`, each number is also one feature whose value rises with its bin. Bins alone share nothing with their
    neighbours, which wastes a small log.

    The leaves of `leaf_trees` are fields of the FMs. The `forest` is scored beside the FMs. Only the forest reads
    click rates: an FM that meets an ID beside a rate made from the ID's other rows learns to work out the label.
    """

    schema: Schema
    vocabulary: Vocabulary
    history: History | None = None
    pairs: list[tuple[int, int]] = field(default_factory=list)
    ordered_ids: list[int] = field(default_factory=list)
    edges: list[np.ndarray] = field(default_factory=list)
    ratios: list[tuple[int, int]] = field(default_factory=list)
    leaf_trees: Trees = field(default_factory=Trees.blank)
    forest: Trees = field(default_factory=Trees.blank)
    ranked: bool = False

    @cached_property
    def offsets(self) -> np.ndarray:
        """The first feature of each bin field and leaf field, and last the number of features."""
        sizes = [len(edges) + 1 for edges in self.edges] + [self.leaf_trees.leaves] * len(self.leaf_trees)
        return np.cumsum([self.vocabulary.size + self.ranked * len(self.edges), *sizes]).astype(np.int32)

    @cached_property
    def _edge_table(self) -> np.ndarray:
        table = np.full((len(self.edges), max(map(len, self.edges), default=0)), np.inf, np.float32)
        for row, edges in zip(table, self.edges, strict=True):
            row[: len(edges)] = edges
        return table

    @cached_property
    def _rank_of_bin(self) -> np.ndarray:
        """Evenly spaced around zero, which is also the value of a missing number."""
        ranks = [np.append(0, (np.arange(len(edges)) + 0.5) / len(edges) - 0.5) for edges in self.edges]
        return (np.concatenate(ranks) * _RANK_SPAN).astype(np.float32)

    @cached_property
    def _ratio_table(self) -> np.ndarray:
        return np.array(self.ratios, np.int64).reshape(-1, 2)

    @property
    def n_features(self) -> int:
        return int(self.offsets[-1])

    @property
    def n_fields(self) -> int:
        return len(self.schema.ids) + len(self.edges) + len(self.leaf_trees)

    @property
    def unseen(self) -> np.ndarray:
        """Each one-hot field's feature for an unseen ID, or -1."""
        fields = np.arange(self.n_fields, dtype=np.int32)
        return np.where(fields < len(self.schema.ids), SLOTS * fields + UNSEEN_SLOT, -1).astype(np.int32)

    @property
    def label_free_inputs(self) -> list[int]:
        """The tree inputs that no label went into, and so the ones that leaf trees may read."""
        numbers, width = len(self.schema.numbers) + len(self.ordered_ids), self.history.width if self.history else 0
        of_ids = [numbers + at for at in range(width * len(self.schema.ids)) if at % width not in (LIFT, RECENT_LIFT)]
        return [*range(numbers), *of_ids]

    def tree_inputs(self, batch: Batch) -> np.ndarray:
        """float32 [inputs, rows]: the numbers, the history of each ID and pair, the lifts' product, the ratios."""
        return self._inputs(batch, self._look_up(batch)[0], for_forest=True)

    def encode(self, batch: Batch, with_forest: bool = False) -> Encoded:
        with_forest = with_forest and len(self.forest) > 0
        features = recycled((len(batch), self.n_fields), np.int32)
        forest_logits = np.empty(len(batch), np.float32) if with_forest else None
        for start in range(0, len(batch), _CHUNK):
            rows = slice(start, start + _CHUNK)
            chunk = batch if len(batch) <= _CHUNK else replace(batch, tokens=[]).take(rows)
            entries, fields = self._look_up(chunk)
            learned = fields[len(self.schema.ids) :]
            _find_bins(self._edge_table, chunk.numbers, learned)
            if with_forest or len(self.leaf_trees):
                inputs = self._inputs(chunk, entries, with_forest)
                self.leaf_trees.find_leaves(inputs, learned[len(self.edges) :])
                if forest_logits is not None:
                    forest_logits[rows] = self.forest.logits(inputs)
            learned += self.offsets[:-1, None]
            features[rows] = fields.T
        return Encoded(features, self._bags(batch.tokens, features), forest_logits)

    def _look_up(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The IDs' vocabulary entries, and the fields [fields, rows] with the IDs' filled in."""
        fields = np.empty((self.n_fields, len(batch)), np.int32)
        return self.vocabulary.look_up(0, batch.ids, fields), fields

    def _inputs(self, batch: Batch, entries: np.ndarray, for_forest: bool) -> np.ndarray:
        """Leaf trees read only the first inputs, so the others are left out unless they are `for_forest`."""
        if for_forest and self.pairs:
            keys, first_pair = batch.pair_keys(self.pairs), len(self.schema.ids) + len(self.schema.tokens)
            entries = np.vstack([entries, self.vocabulary.look_up(first_pair, keys, np.empty(keys.shape, np.int32))])
        numbers, width = len(batch.numbers), self.history.width if self.history else 0
        derived = numbers + width * len(entries)
        inputs = np.empty((derived + for_forest * (1 + len(self.ratios)), len(batch)), np.float32)
        inputs[:numbers] = batch.numbers
        described = inputs[numbers:derived].reshape(len(entries), width, len(batch))
        if self.history:
            self.history.describe(entries, batch.periods, described)
        if for_forest:
            _derive(inputs, np.arange(numbers + LIFT, derived, width or 1), self._ratio_table, inputs[derived:])
        return inputs

    def _bags(self, columns: list[Tokens], one_hot: np.ndarray) -> Bags | None:
        """A cell's m tokens each get the value 1/sqrt(m), so that a long list weighs what one ID does."""
        ranks = self.ranked * len(self.edges)
        if not ranks and not columns:
            return None
        starts = sum((tokens.starts for tokens in columns), np.arange(len(one_hot) + 1) * ranks)
        features, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        if ranks:
            places = starts[:-1, None] + np.arange(ranks)
            features[places] = self.vocabulary.size + np.arange(ranks)
            values[places] = self._rank_of_bin[one_hot[:, len(self.schema.ids) :][:, :ranks] - self.offsets[0]]
        filled = starts[:-1] + ranks
        for number, tokens in enumerate(columns, len(self.schema.ids)):
            places = np.repeat(filled - tokens.starts[:-1], tokens.lengths) + np.arange(len(tokens.keys))
            found = np.empty((1, len(places)), np.int32)
            self.vocabulary.look_up(number, tokens.keys[None], found)
            features[places] = found[0]
            values[places] = np.repeat(tokens.lengths, tokens.lengths) ** -0.5
            filled += tokens.lengths
        return Bags(starts, features, values)


@njit(cache=True, nogil=True)
def _find_bins(edges: np.ndarray, numbers: np.ndarray, bins: np.ndarray) -> None:
    for column in range(len(edges)):
        values, found = numbers[column], bins[column]
        found[:] = 0
        for edge in edges[column]:
            for row in range(len(values)):
                found[row] += values[row] > edge


@njit(cache=True, nogil=True, error_model="numpy")
def _derive(inputs: np.ndarray, lifts: np.ndarray, ratios: np.ndarray, derived: np.ndarray) -> None:
    """What trees are poor at finding for themselves: many small effects together, and one number against another."""
    zero, one, product = np.float32(0), np.float32(1), derived[0]
    product[:] = one
    for lift in lifts:
        values = inputs[lift]
        for row in range(len(product)):
            product[row] = min(product[row] * values[row], np.float32(1e30))
    for index in range(len(ratios)):
        above, below, ratio = inputs[ratios[index, 0]], inputs[ratios[index, 1]], derived[1 + index]
        for row in range(len(ratio)):
            ratio[row] = (one + max(above[row], zero)) / (one + max(below[row], zero))
