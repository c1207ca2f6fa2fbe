import numpy as np
import pytest

from bucketfm.errors import BucketfmError
from bucketfm.fm.weights import SparseWeights, Weights
from bucketfm.storage import Location


@pytest.mark.parametrize(("rank", "rows"), [(0, [1]), (2, [1, 3])])
def test_only_features_with_weights_are_stored(tmp_path, rank, rows):
    file = Location(str(tmp_path / "weights"))
    weights = Weights(0.1, [0, 2, 0, 0, 0], np.array([[0, 0], [0, 0], [0, 0], [0, -1], [0, 0]])[:, :rank])
    weights.sparse().save(file)
    loaded = SparseWeights.load(file).dense()
    assert SparseWeights.load(file).rows.tolist() == rows
    assert loaded.bias == weights.bias
    np.testing.assert_array_equal(loaded.linear, weights.linear)
    np.testing.assert_array_equal(loaded.factors, weights.factors)


def test_a_later_format_is_refused(tmp_path):
    file = Location(str(tmp_path / "weights"))
    file.write_arrays({"format": np.array([99])})
    with pytest.raises(BucketfmError, match="Upgrade"):
        SparseWeights.load(file)


def test_published_weights_are_half_the_size_and_right_to_three_digits(tmp_path):
    rng = np.random.default_rng(0)
    sparse = SparseWeights(0.1, 1003, np.arange(2, 1003, 2), rng.normal(size=501), rng.normal(size=(501, 8)))
    whole, small = (Location(str(tmp_path / name)) for name in ("whole", "small"))
    sparse.save(whole)
    sparse.save_small(small)
    assert len(small.read_bytes()) < len(whole.read_bytes()) / 2
    np.testing.assert_allclose(SparseWeights.load(small).dense().factors, sparse.dense().factors, rtol=5e-4, atol=1e-7)
