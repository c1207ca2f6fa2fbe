from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency


def grid(prefix=""):
    """Consecutive IDs, which are the hardest case for arithmetic."""
    user, ad = np.divmod(np.arange(60_000), 200)
    log = pd.DataFrame({"click": (np.arange(60_000) % 7 == 0).astype(int), "user": user, "ad": ad})
    return log.assign(ad=prefix + log.ad.astype(str)) if prefix else log


def training_rows(workshop, log, seed=0):
    held_out = pd.DataFrame({"click": [0, 1], "user": -1, "ad": -1})
    files = workshop.bucket(log, None, held_out, held_out, buckets={"count": 8}, seed=seed, features={"history": False})
    rows = pd.read_parquet((files.run.folder / "tables/rows/part=nonclick").path)
    return rows.astype({"i0": str, "i1": str}).set_index(["i0", "i1"]).sort_index()


@pytest.mark.parametrize("prefix", ["", "ad-"])
def test_bucket_fold_and_draw_are_independent_of_the_ids_each_other_and_another_seed(workshop, prefix):
    rows, reseeded = (training_rows(workshop, grid(prefix), seed).reset_index() for seed in (0, 1))
    drawn = [rows.bucket, rows.period, rows.draw // 100_001, rows.draw % 4, reseeded.bucket]
    pairs = [*combinations(drawn, 2), *((values, rows[ids]) for values in drawn for ids in ("i0", "i1"))]
    chances = [chi2_contingency(pd.crosstab(first, second)).pvalue for first, second in pairs]
    assert all(1e-4 < chance < 1 - 1e-4 for chance in chances)


def test_a_row_of_integers_is_dealt_alike_in_a_column_of_text(workshop):
    log = grid().head(3000).assign(ad=lambda log: log.ad.replace({0: -(2**63), 1: 2**63 - 1}))
    odd = pd.DataFrame({"click": 0, "user": 0, "ad": ["eight", "08", "+8", "8.2"]})
    typed, as_text = (training_rows(workshop, rows) for rows in (log, pd.concat([log.astype({"ad": str}), odd])))
    assert as_text.loc[typed.index].draw.tolist() == typed.draw.tolist()
    assert as_text.loc[[(ad, "0") for ad in ["8", *odd.ad]]].draw.is_unique
