"""extract_features: build the encoder, encode what all members share, and choose their settings."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial

from bucketfm.ensemble.tuning import choose
from bucketfm.features.boosting import learn_encoder, load_lightgbm
from bucketfm.features.counts import read_counts
from bucketfm.features.encoder import Encoder
from bucketfm.features.stored import save_encoder, save_trees
from bucketfm.features.trees import Trees
from bucketfm.features.vocabulary import Vocabulary
from bucketfm.run import Run
from bucketfm.steps.files import RunFiles, Spread, in_process, write_examples

logger = logging.getLogger(__name__)


def extract_features(run: Run, spread: Spread = in_process, files: RunFiles | None = None) -> None:
    with run.timed("extract_features"):
        files = files or RunFiles(run)
        for stale in (files.members, files.encoded, files.encoder_folder):
            stale.remove()
        files.encoder = encoder = _learned(files)
        with ThreadPoolExecutor(1) as pool:
            non_clicks = pool.submit(files.non_clicks, 0)
            save_encoder(encoder, files.encoder_folder)
            write_examples(files.encode(files.valid_sample), files.encoded / "valid")
            spread(partial(_encode_clicks, files), list(range(len(files.shards("click")))))

        forest_logits = encoder.encode(files.valid_sample.batch, with_forest=True).forest_logits
        first_set = [files.copied_clicks(), non_clicks.result()]
        choice = choose(run.spec, encoder, first_set, files.valid, files.offset(0), forest_logits)
        if not choice.keeps_leaves:
            files.encoder = encoder = replace(encoder, leaf_trees=Trees.blank())
            save_trees(encoder, files.encoder_folder)
            del files.clicks, files.valid
        run.write_manifest("features", {"settings": asdict(choice.settings)})
        trees = len(encoder.leaf_trees) + len(encoder.forest)
        logger.info("Extracted %s features and %d trees", f"{encoder.n_features:,}", trees)


def _learned(files: RunFiles) -> Encoder:
    spec, schema, buckets = files.run.spec, files.schema, files.run.manifest("buckets")
    n_fields = len(schema.ids) + len(schema.tokens)
    counts = files.counts.dataset().to_batches(batch_readahead=2, fragment_readahead=1) if n_fields else []
    pairs = [(first, second) for first, second in buckets["pairs"]]
    with ThreadPoolExecutor(1) as pool:
        counted = pool.submit(read_counts, counts, n_fields, spec.features.min_count, buckets["dated"])
        train, valid = files.train_sample, files.valid_sample
        load_lightgbm()
        # Trees that read no history need not wait for the counts.
        vocabulary, history = counted.result() if spec.uses_history else (Vocabulary.empty(n_fields), None)
        encoder = learn_encoder(Encoder(schema, vocabulary, history, pairs, buckets["ordered_ids"]), train, valid, spec)
        return replace(encoder, vocabulary=counted.result()[0])


def _encode_clicks(files: RunFiles, shard: int) -> None:
    write_examples(files.encode(files.read(files.shards("click")[shard])), files.encoded / f"clicks/{shard:05}")
