"""The posterior over the class shares, the outliers' curve, and the shares that a user gives."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from hybrid import HybridClassifier, HybridEmbeddingClassifier, HybridTextClassifier
from hybrid.estimators.ensemble._class_prior import Scores, share_quantiles, shift_to
from hybrid.estimators.ensemble._folds import count_repeats, deal_copies
from hybrid.estimators.ensemble._outliers import fit_inlier_curve


def scores(y, gap, rng):
    """Probabilities from two Gaussians so far apart, by a model that is biased."""
    p = expit(gap * (rng.normal(size=len(y)) + gap * (y - 0.5)) + 0.5)
    return Scores(np.c_[1 - p, p], np.ones(len(y)))


@pytest.mark.parametrize(("gap", "widest"), [(1.5, 0.7), (7, 0.1)])
def test_the_interval_covers_the_share_and_is_narrow_where_classes_separate(gap, widest):
    rng = np.random.default_rng(0)
    labels = np.arange(20) % 2
    shares = rng.uniform(0.03, 0.97, 100)
    intervals = []
    for share in shares:
        unlabelled = scores(rng.random(1000) < share, gap, rng)
        found = share_quantiles(scores(labels, gap, rng), labels, unlabelled, np.array([10, 10]))
        intervals.append(found[::2, 1])
    low, high = np.transpose(intervals)
    assert np.mean((low < shares) & (shares < high)) > 0.85
    assert np.mean(high - low) < widest


def test_the_shift_gives_the_mean_that_is_asked_for():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(200, 3))
    weights = rng.random(200)
    shift = shift_to(np.array([0.03, 0.17, 0.8]), Scores(softmax(logits, axis=1), weights))
    mean = np.average(softmax(logits + shift, axis=1), axis=0, weights=weights)
    np.testing.assert_allclose(mean, [0.03, 0.17, 0.8], atol=1e-6)


def overlapping():
    y = (np.arange(600) % 20 == 0).astype(int)
    X = np.random.default_rng(0).normal(size=(600, 3)) + 0.6 * y[:, None]
    return X, np.where(pd.Series(y).groupby(y).cumcount() < 10, np.array(["ok", "bad"])[y], None)


def test_given_shares_are_the_mean_prediction():
    X, few = overlapping()
    model = HybridClassifier(class_prior={"ok": 0.95, "bad": 0.05}, random_state=0).fit(X, few)
    np.testing.assert_allclose(model.predict_proba(X).mean(axis=0), [0.05, 0.95], atol=0.01)
    np.testing.assert_allclose(model.class_prior_interval_, [[0.05, 0.05], [0.95, 0.95]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ok": 1.0}, r"lacks \['bad'\]"),
        ({"ok": 0.9, "bda": 0.1}, "'bda'"),
        ({"ok": 95, "bad": 5}, "sum to 1, not to 100"),
        ({"ok": 1, "bad": 0}, "positive"),
        ([0.5, 0.5], "must be a dict"),
    ],
)
def test_bad_shares_are_refused_with_the_cause(given, message):
    with pytest.raises(ValueError, match=message):
        HybridClassifier(class_prior=given).fit(*overlapping())


def test_outliers_are_found_and_a_common_class_with_high_scores_is_not_taken_for_them():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    predicted = np.append(labels, rng.random(1800) < 0.9)
    clean = rng.normal(size=2000) + 2 * predicted
    assert fit_inlier_curve(clean, predicted, labels) is None
    curve = fit_inlier_curve(clean + 8 * (np.arange(2000) >= 1700), predicted, labels)
    typical, stray = curve.probability(np.array([1, 10]))
    assert typical > 0.85 and stray < 0.1


def test_examples_of_no_class_inflate_no_share():
    rng = np.random.default_rng(0)
    y = np.r_[np.arange(900) % 10, [10] * 100]
    X = 5 * np.eye(24)[y] + rng.normal(size=(1000, 24))
    model = HybridEmbeddingClassifier(random_state=0).fit(X, np.where(np.arange(1000) < 150, y, -1))
    assert model.class_prior_.max() < 0.1 + 0.03


def test_copies_keep_their_labels_proportions_and_their_number():
    y = np.array([0, 0, 0, 0, 1, 1, -1, -1, -1, 1, -1])
    copies = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2])
    assert count_repeats(y, copies).tolist() == [2, 2, 0, 0, 2, 0, 3, 0, 0, 2, 0]


@pytest.mark.parametrize("seed", range(20))
def test_a_fold_holds_whole_sets_of_copies_and_leaves_every_class(seed):
    rng = np.random.default_rng(seed)
    y = np.r_[0, 1, 2, rng.integers(3, size=9)]
    copies = rng.integers(8, size=12)
    for fold in deal_copies(y, copies, 3, rng):
        assert not np.isin(np.delete(copies, fold), copies[fold]).any()
        assert set(np.delete(y, fold)) == {0, 1, 2}


def test_given_shares_hold_with_one_label_a_class():
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 2)) + 4 * y[:, None]
    model = HybridClassifier(class_prior={0: 0.7, 1: 0.3}).fit(X, np.r_[0, 1, [-1] * 98])
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(0.7, abs=0.02)


def test_given_shares_count_the_unlabelled_copies_of_a_labelled_example_as_unlabelled():
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 3)) + 3 * y[:, None]
    few = np.where(np.arange(100) < 10, y, -1)
    many = np.vstack([X, X[[0] * 900]]), np.append(few, [-1] * 900)
    model = HybridClassifier(class_prior={0: 0.95, 1: 0.05}, random_state=0).fit(*many)
    assert model.predict_proba(many[0])[:, 1].mean() == pytest.approx(0.05, abs=0.01)


def test_unlabelled_blanks_do_not_count_as_copies_of_a_labelled_one():
    model = HybridTextClassifier().fit(["rain", "goal"] + [""] * 101, [*"aba"] + [None] * 100)
    np.testing.assert_allclose(model.class_prior_, [2 / 3, 1 / 3])
