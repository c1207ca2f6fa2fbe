"""train_bucket: one FM, on all the clicks and one bucket of non-clicks."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from bucketfm.evaluation.metrics import auc
from bucketfm.fm.problem import features_in
from bucketfm.fm.trainers import Settings, train_member
from bucketfm.run import Run
from bucketfm.steps.files import RunFiles

logger = logging.getLogger(__name__)


def train_bucket(run: Run, index: int, files: RunFiles | None = None) -> dict[str, Any]:
    with run.timed(f"train_bucket_{index}"):
        files = files or RunFiles(run)
        settings = Settings(**run.manifest("features")["settings"])
        rows, valid, offset = files.training_set(index), files.valid, files.offset(index)
        seed = int(np.random.SeedSequence([run.spec.seed, index]).generate_state(1)[0])
        encoder = files.encoder
        member = train_member(
            run.spec.fm.trainer, rows, valid, encoder.n_features, settings, seed, offset, unseen=encoder.unseen
        )
        result = {
            "bucket": index,
            "auc": auc(valid.labels, member.valid_logits, valid.counts),
            "epochs": member.epochs,
            "rows": sum(int(part.counts.sum(dtype=np.int64)) for part in rows),
        }
        with (files.members / str(index)).replacing() as draft:
            weights = replace(member.sparse, bias=member.sparse.bias + offset)
            weights.save(draft / "weights.safetensors")
            # The join chooses how to fuse from these, and so reads each member whole only once.
            weights.only(features_in(valid, encoder.n_features)).save(draft / "valid_weights.safetensors")
            (draft / "member.json").write_json(result)
        logger.info("Trained bucket %d: valid AUC %.4f after %d epochs", index, result["auc"], member.epochs)
        return result
