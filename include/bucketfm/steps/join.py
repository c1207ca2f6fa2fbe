"""join_ensemble: weigh, fuse and calibrate the members on valid, then measure the stored model on test."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bucketfm.ensemble.fusing import ValidView, fuse
from bucketfm.ensemble.importance import importance
from bucketfm.ensemble.members import Compact, Ensemble
from bucketfm.ensemble.model import write_model
from bucketfm.errors import BucketfmError
from bucketfm.evaluation.calibration import Calibration, calibrate, sigmoid, steadied
from bucketfm.evaluation.metrics import auc, summarize
from bucketfm.features.batch import with_text_ids
from bucketfm.fm.weights import SparseWeights
from bucketfm.logs.layout import Layout
from bucketfm.run import Run
from bucketfm.steps.files import RunFiles, Spread, in_process
from bucketfm.threads import read_ahead, side_by_side
from bucketfm.warehouse.split import DRAWS

logger = logging.getLogger(__name__)

TEST_SAMPLE_ROWS = 300_000


def join_ensemble(run: Run, spread: Spread = in_process, files: RunFiles | None = None) -> dict[str, Any]:
    with run.timed("join_ensemble"):
        files = files or RunFiles(run)
        joined = _join(files)
        joined["importance"] = importance(files.model, files.valid_sample.batch)
        joined["test"] = _measure(files, spread)
        run.write_manifest("joined", joined)
        logger.info("Joined %d members: test AUC %.4f", len(joined["buckets"]), joined["test"]["auc"])
        return joined


def _join(files: RunFiles) -> dict[str, Any]:
    """Write the model, and return how it was put together."""
    run, encoder, valid = files.run, files.encoder, files.valid
    sizes = run.manifest("buckets")
    folders = [files.members / str(index) for index in range(sizes["count"])]
    if missing := [folder.name for folder in folders if not folder.exists()]:
        raise BucketfmError(f"no member was trained for bucket {', '.join(missing)}. Run train_bucket for it again.")
    results = [(folder / "member.json").read_json() for folder in folders]
    aucs = np.array([result["auc"] for result in results]) + 1e-12
    shares = (aucs / aucs.sum()).tolist()

    def members(name: str = "weights") -> Iterator[SparseWeights]:
        return read_ahead(SparseWeights.load(folder / f"{name}.safetensors") for folder in folders)

    view = ValidView(members("valid_weights"), valid, encoder.n_features)
    running, auc_by_size = np.zeros(len(valid)), []
    for logits, share in zip(view.member_logits(), shares, strict=True):
        running += share * sigmoid(logits)
        auc_by_size.append(auc(valid.labels, running, valid.counts))

    projection = view.choose_projection(shares, auc_by_size[-1]) if len(folders) > 1 else None
    kept, kept_shares = (
        (list(members()), shares) if projection is None else ([fuse(members(), shares, projection).sparse()], [1.0])
    )
    calibration, layout = side_by_side(
        lambda: _calibration(files, Ensemble(list(map(Compact.of, kept)), kept_shares)),
        lambda: Layout.of(run.spec, files.schema, files.side_tables),
    )
    write_model(run.folder / "model", layout, files.encoder_folder, kept, kept_shares, calibration)
    return {
        "buckets": [result | {"weight": share} for result, share in zip(results, shares, strict=True)],
        "auc_by_size": auc_by_size,
        "fused_rank": None if projection is None else projection.shape[1],
        "calibration": asdict(calibration),
        "settings": {
            "trainer": run.spec.fm.trainer,
            "features": encoder.n_features,
            "leaf_trees": f"{len(encoder.leaf_trees)} x {encoder.leaf_trees.leaves}"
            if len(encoder.leaf_trees)
            else None,
            "forest": f"{len(encoder.forest)} x {encoder.forest.leaves}" if len(encoder.forest) else None,
            "pairs": [" x ".join(files.schema.ids[column] for column in pair) for pair in encoder.pairs],
            "ordered_ids": [files.schema.ids[column] for column in encoder.ordered_ids],
            **run.manifest("features")["settings"],
        },
    }


def _calibration(files: RunFiles, ensemble: Ensemble) -> Calibration:
    rows, sizes = files.calibration_sample, files.run.manifest("buckets")
    encoded = files.encoder.encode(rows.batch, with_forest=True)
    fitted = calibrate(ensemble.logits(encoded.features, encoded.bags), encoded.forest_logits, rows.labels, rows.counts)
    return steadied(fitted, rows.labels, rows.counts, sizes["clicks"] / (sizes["clicks"] + sizes["non_clicks"]))


def _measure(files: RunFiles, spread: Spread) -> dict[str, Any]:
    folder = files.run.folder
    for stale in ("scored", "test_sample"):
        (folder / stale).remove()
    spread(partial(_score_shard, files), list(range(len(files.shards("test")))))
    (folder / "test_sample.parquet").write_table((folder / "test_sample").dataset().to_table())
    scored = (folder / "scored").dataset().to_table()
    logged = scored["ctr_logged"] if "ctr_logged" in scored.column_names else None
    return summarize(scored["clicked"], scored["ctr"], scored["n"], logged)


def _score_shard(files: RunFiles, shard: int) -> None:
    model, folder = files.model, files.run.folder
    rows = files.shards("test")[shard].dataset().to_table()
    scores = {"ctr": model.score(rows)} | (
        {"ctr_logged": model.score(rows, as_logged=True)} if model.layout.fixed else {}
    )
    for name, values in scores.items():
        rows = rows.append_column(name, pa.array(values))
    (folder / f"scored/{shard:05}.parquet").write_table(rows.select(["clicked", "n", "draw", *scores]))
    below = DRAWS * TEST_SAMPLE_ROWS // files.run.manifest("buckets")["test_rows"]
    sample = with_text_ids(rows.filter(pc.field("draw") < below), files.schema)
    (folder / f"test_sample/{shard:05}.parquet").write_table(sample)
