"""An encoder as files: settings in JSON, the trees in safetensors, and the vocabulary and history in Parquet."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa

from bucketfm.features.encoder import Encoder
from bucketfm.features.history import RECORD_COLUMNS, TICKS_PER_DAY, History, as_records
from bucketfm.features.trees import Trees
from bucketfm.features.vocabulary import Vocabulary
from bucketfm.spec import Schema
from bucketfm.storage import Location


def save_encoder(encoder: Encoder, folder: Location) -> None:
    vocabulary, history = encoder.vocabulary, encoder.history
    # The gaps between sorted keys have fewer bits than the keys.
    entries = {"key_gap": np.diff(vocabulary.keys, prepend=np.uint64(0)), "feature": vocabulary.features}
    if history:
        entries |= {"records": np.diff(history.starts), "first_tick": np.rint(history.first_seen * TICKS_PER_DAY)}
        _write_whole_numbers(dict(zip(RECORD_COLUMNS, history.records.T, strict=True)), folder / "history.parquet")
    _write_whole_numbers(entries, folder / "vocabulary.parquet")
    save_trees(encoder, folder)
    (folder / "encoder.json").write_json(
        {
            "schema": encoder.schema.model_dump(),
            "id_features": vocabulary.size,
            "history": history and {"first_day": history.first_day, "totals": history.totals.tolist()},
            "pairs": encoder.pairs,
            "ordered_ids": encoder.ordered_ids,
            "ratios": encoder.ratios,
            "ranked": encoder.ranked,
            "edges": [edges[1:].tolist() for edges in encoder.edges],
        }
    )


def save_trees(encoder: Encoder, folder: Location) -> None:
    (folder / "leaf_trees.safetensors").write_arrays(asdict(encoder.leaf_trees))
    (folder / "forest.safetensors").write_arrays(asdict(encoder.forest))


def load_encoder(folder: Location) -> Encoder:
    settings = (folder / "encoder.json").read_json()
    read = _read_entries if (folder / "vocabulary.parquet").exists() else _read_format_1_entries
    entries, history = read(folder, settings["history"]), None
    if settings["history"]:
        starts = np.pad(entries["sizes"], (1, 0)).cumsum(dtype=np.uint32)
        records = as_records((folder / "history.parquet").read_table())
        history = History(starts, records, entries["first_seen"], entries["totals"], settings["history"]["first_day"])
    return Encoder(
        Schema(**settings["schema"]),
        Vocabulary(entries["keys"], entries["features"], settings["id_features"]),
        history,
        [(first, second) for first, second in settings["pairs"]],
        settings["ordered_ids"],
        [np.array([-np.inf, *edges], np.float32) for edges in settings["edges"]],
        [(above, below) for above, below in settings["ratios"]],
        Trees(**(folder / "leaf_trees.safetensors").read_arrays()),
        Trees(**(folder / "forest.safetensors").read_arrays()),
        settings.get("ranked", False),
    )


def _write_whole_numbers(columns: dict[str, np.ndarray], file: Location) -> None:
    """Split into bytes, of which the high ones are nearly all zero, they compress to a few bits each."""
    table = pa.table({name: values.astype(_type_to_hold(values)) for name, values in columns.items()})
    file.write_table(
        table, use_dictionary=False, use_byte_stream_split=True, compression="zstd", write_statistics=False
    )


def _type_to_hold(values: np.ndarray) -> np.dtype:
    return np.result_type(*(np.min_scalar_type(int(end)) for end in (values.min(initial=0), values.max(initial=0))))


def _read_entries(folder: Location, history: dict | None) -> dict[str, np.ndarray]:
    table = (folder / "vocabulary.parquet").read_table()
    keys = table["key_gap"].to_numpy().cumsum(dtype=np.uint64)
    entries = {"keys": keys, "features": table["feature"].to_numpy().astype(np.int32)}
    if history:
        entries["sizes"] = table["records"].to_numpy().astype(np.uint32)
        entries["first_seen"] = table["first_tick"].to_numpy().astype(np.float32) / TICKS_PER_DAY
        entries["totals"] = np.array(history["totals"])
    return entries


def _read_format_1_entries(folder: Location, history: dict | None) -> dict[str, np.ndarray]:
    entries = (folder / "vocabulary.safetensors").read_arrays()
    return entries | ((folder / "history.safetensors").read_arrays() if history else {})
