import numpy as np
import pytest

from hybrid.estimators._table_starts import Guesser


@pytest.mark.parametrize("seed", range(3))
def test_spread_labels_keep_the_classes_proportions(seed):
    # One cloud, with a label on each side. The one in its thin edge has only weak ties.
    x = np.random.default_rng(seed).normal(size=(600, 5))
    x[:2] = 0
    x[:2, 0] = -0.5, 3.5
    y = np.r_[0, 1, [-1] * 598]
    guess = Guesser(x)(y, curved=True)
    assert 0.2 < guess.mean() < 0.6
    assert x[guess == 1, 0].mean() > x[guess == 0, 0].mean() + 0.5
