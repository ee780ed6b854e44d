import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

from hybrid import HybridEmbeddingClassifier
from hybrid.estimators import _embedding_candidates
from hybrid.estimators.inputs import _neighbourhood, find_originals


def clusters(n=400, n_classes=4, n_labels=3, noise=0.3, seed=0):
    rng, classes = np.random.default_rng(seed), np.arange(n) % n_classes
    x = np.eye(40)[classes] + noise * rng.normal(size=(n, 40))
    return x, np.where(np.arange(n) < n_labels * n_classes, classes, -1), classes


def fit(x, y, *arguments, **options):
    return HybridEmbeddingClassifier(*arguments, random_state=0, **options).fit(x, y)


@pytest.fixture(scope="module")
def fitted():
    return fit(*clusters()[:2])


@pytest.mark.parametrize("n_labels", [1, 3])
def test_unlabelled_vectors_lift_it_above_logistic_regression(n_labels):
    (x, y, _), (test, _, truth) = clusters(n_labels=n_labels), clusters(seed=1)
    peer = LogisticRegression(C=30).fit(normalize(x[y >= 0]), y[y >= 0])
    assert fit(x, y).score(test, truth) > peer.score(normalize(test), truth) + 0.05


def test_a_query_alone_is_treated_as_in_a_batch_and_as_in_training(fitted):
    (x, y, _), test = clusters(), clusters(n=5, seed=1)[0]
    alone = [fitted.predict_proba(row[None])[0] for row in test]
    np.testing.assert_allclose(alone, fitted.predict_proba(test), atol=1e-5)
    np.testing.assert_array_equal(fitted.predict(x)[y < 0], fitted.transduction_[y < 0])


def test_a_plain_array_is_read_and_refused_as_a_list_would_be(fitted):
    test = clusters(n=5, seed=1)[0]
    np.testing.assert_array_equal(fitted.predict_proba(test), fitted.predict_proba(test.tolist()))
    faults = {"39 features": test[:, 1:], "0 sample": test[:0], "2D": test[0], "NaN": test * np.nan}
    for message, query in faults.items():
        with pytest.raises(ValueError, match=message):
            fitted.predict(query)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_class_with_few_labels_is_not_taken_for_outliers(seed):
    """Its labels reach few of its many subjects, while those of the small classes reach all."""
    rng = np.random.default_rng(seed)
    classes = np.r_[np.arange(280) % 7 + 1, [0] * 720]
    subjects = 0.9 * rng.normal(size=(24, 40))[np.arange(1000) % 24] * (classes == 0)[:, None]
    x = 4 * np.eye(40)[classes] + subjects + 0.5 * rng.normal(size=(1000, 40))
    y = np.where(pd.Series(classes).groupby(classes).cumcount() < 4, classes, -1)
    model = fit(x, y)
    assert model.class_prior_[0] > 0.5
    assert model.score(x, classes) > 0.8


def test_smoothing_agrees_with_a_plain_loop():
    x = clusters(n=60)[0]
    space = _neighbourhood.Neighbourhood.learn(x, 4, np.random.default_rng(0))
    x, found = normalize(normalize(x) - normalize(x).mean(axis=0)), space.read(x).parts["around"]
    nearest = [np.argsort(-x @ row)[1 : space.n_neighbours + 1] for row in x]
    weights = np.zeros((60, 60))
    for n, neighbours in enumerate(nearest):
        weights[n, neighbours] = [0.3 + (n in nearest[m]) for m in neighbours]
    weights = normalize(weights, "l1")
    z = normalize(sum(np.linalg.matrix_power(0.93 * weights, t) @ x for t in range(22)))
    np.testing.assert_allclose(found @ space.axes.T, weights @ z, atol=1e-5)


def test_the_lengths_of_the_vectors_and_a_rotation_change_nothing(fitted):
    (x, y, _), rng = clusters(), np.random.default_rng(0)
    changed = rng.uniform(0.01, 100, (len(x), 1)) * x @ np.linalg.qr(rng.normal(size=(40, 40)))[0]
    found = fit(changed, y).predict(changed)
    assert np.mean(found == fitted.predict(x)) > 0.99


def test_queries_of_no_class_get_less_confidence():
    x, y, classes = clusters(n=1200, n_classes=12, n_labels=10, noise=0.12)
    confidence = fit(x, np.where(y < 3, y, -1)).predict_proba(x).max(axis=1)
    assert roc_auc_score(classes < 3, confidence) > 0.97


def test_with_one_label_a_class_queries_of_no_class_still_get_less_confidence():
    x, y, classes = clusters(n=1200, n_classes=12, n_labels=1, noise=0.12)
    confidence = fit(x, np.where(y < 3, y, -1)).predict_proba(x).max(axis=1)
    assert roc_auc_score(classes < 3, confidence) > 0.97


def test_the_spread_counts_are_the_sum_over_all_short_walks():
    x, y, _ = clusters(n=60)
    bags = _neighbourhood.Neighbourhood.learn(x, 4, np.random.default_rng(0)).read(x)
    (member,) = _embedding_candidates.BagCandidate(bags.parts["neighbours"]).fit(y, [0])
    w = bags.parts["neighbours"].toarray().astype(float)
    totals = w.sum(axis=0) + 0.1
    walks = sum(np.linalg.matrix_power(0.93 * w.T @ w / totals, t) for t in range(22))
    counts = walks @ w.T @ (y[:, None] == range(4))
    expected = (normalize(counts.T, "l1") + 0.3 * totals / totals.sum()) / 1.3
    np.testing.assert_allclose(member.model.word_probabilities(member.theta)[:4], expected, 1e-4)


def test_the_shares_of_many_rare_classes_move_towards_the_truth():
    x, y, classes = clusters(n=3000, n_classes=30, n_labels=10)
    kept = (classes % 3 > 0) | (np.arange(3000) < 400)
    x, y, classes = x[kept], y[kept], classes[kept]
    found = fit(x, y).predict_proba(x)[:, ::3].sum(axis=1).mean()
    assert abs(found - np.mean(classes % 3 == 0)) < 0.04


@pytest.mark.filterwarnings("error")
def test_a_class_of_scattered_clusters_is_learnt():
    rng = np.random.default_rng(0)
    sector = np.arange(480) % 8
    angles = sector * np.pi / 4 + 0.08 * rng.normal(size=480)
    x, classes = np.c_[np.cos(angles), np.sin(angles)], sector % 2
    assert fit(x, np.where(np.arange(480) < 48, classes, -1)).score(x, classes) > 0.95


def test_blank_and_repeated_vectors_do_no_harm(fitted):
    (x, y, _), (test, _, truth) = clusters(), clusters(seed=1)
    more = fit(np.vstack([x, 0 * x, x[[20] * 50]]), np.append(y, [-1] * 450))
    assert more.score(test, truth) > fitted.score(test, truth) - 0.05
    assert fitted.predict_proba(0 * x[:1]).max() < 0.5
    with pytest.raises(ValueError, match="every vector is zero"):
        fit(0 * x, y)


def test_predicting_does_not_enlarge_a_pickle(fitted):
    stored = pickle.dumps(fitted)
    loaded = pickle.loads(stored)
    loaded.predict(clusters(n=1)[0])
    assert len(pickle.dumps(loaded)) < 1.02 * len(stored)
    assert b"_columns" not in stored


def test_a_pickle_predicts_alike_and_keeps_a_bounded_number_of_vectors(fitted, monkeypatch):
    x = clusters(seed=1)[0]
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.predict_proba(x), fitted.predict_proba(x))
    monkeypatch.setattr(_neighbourhood, "_MOST_REFERENCES", 300)
    small, large = (pickle.dumps(fit(*clusters(n, n_labels=1)[:2])) for n in (400, 4000))
    assert len(large) - len(small) <= 3600 * 8 + 100  # transduction_ alone


def test_a_callable_encodes_each_example_once_in_a_search(fitted):
    (x, y, _), calls = clusters(), []

    def encode(names):
        calls.append(len(names))
        return x[[int(name) for name in names]]

    names = pd.Series(map(str, range(len(x))))
    classifier = fit(names, y, encode)
    assert calls == [len(x)]
    np.testing.assert_array_equal(classifier.predict_proba(names), fitted.predict_proba(x))
    with pytest.raises(ValueError, match="gave 3 vectors for 400 examples"):
        fit(names, y, lambda names: x[:3])


def test_a_callable_may_index_a_shuffled_series_by_position(fitted):
    x, y, _ = clusters()
    names = pd.Series(map(str, range(len(x))), np.random.default_rng(0).permutation(len(x)))
    classifier = fit(names, y, lambda names: [x[int(names[n])] for n in range(len(names))])
    np.testing.assert_array_equal(classifier.predict_proba(names), fitted.predict_proba(x))


def test_a_column_may_hold_a_vector_in_each_cell(fitted):
    x = clusters(n=20, seed=1)[0]
    table = pd.DataFrame({"arrays": list(x), "lists": x.tolist()}, index=range(20, 0, -1))
    for column in table["arrays"], table["lists"], table[["lists"]], table["arrays"].to_numpy():
        np.testing.assert_array_equal(fitted.predict_proba(column), fitted.predict_proba(x))


@pytest.mark.parametrize("fault", [None, np.nan, np.ones(39), np.full(40, np.nan)], ids=range(4))
def test_the_row_of_a_faulty_vector_is_named(fitted, fault):
    column = pd.Series([*clusters(n=3)[0], fault, np.ones(40)])
    with pytest.raises(ValueError, match="(row|position) 3 "):
        fitted.predict(column)


@pytest.mark.parametrize("most", [100, 10_000])
@pytest.mark.parametrize("offset", [0, 30])
def test_copies_rounding_and_order_leave_the_neighbourhood_as_it_was(monkeypatch, most, offset):
    monkeypatch.setattr(_neighbourhood, "_MOST_REFERENCES", most)
    x, rng = clusters(n=150)[0] + offset, np.random.default_rng(1)
    rows = rng.permutation(np.r_[np.arange(150), rng.integers(50, size=400)])
    repeated = x[rows] * (1 + 1e-7 * rng.normal(size=(550, 40)))
    learn = _neighbourhood.Neighbourhood.learn
    clean, messy = (learn(each, 4, np.random.default_rng(0)) for each in (x, repeated))
    assert (messy.n_neighbours, len(messy.references)) == (clean.n_neighbours, min(most, 150))
    found, expected = (space.read(x).parts["around"] @ space.axes.T for space in (messy, clean))
    np.testing.assert_allclose(found, expected, atol=1e-2)
    copies = HybridEmbeddingClassifier()._copies(messy.read(repeated))
    assert copies.tolist() == pd.factorize(rows)[0].tolist()


def test_a_chain_of_near_vectors_is_not_one_example():
    angles = np.linspace(0, 6, 20_000)
    assert len(find_originals(np.c_[np.cos(angles), np.sin(angles)])[0]) > 2000


@pytest.mark.parametrize("n, width", [(30, 20_000), (300, 400)])
def test_wide_vectors_get_their_principal_axes(n, width):
    x = np.random.default_rng(0).normal(size=(n, width))
    axes = _neighbourhood.Neighbourhood.learn(x, 2, np.random.default_rng(0)).axes
    centred = normalize(normalize(x) - normalize(x).mean(axis=0))
    leading = np.linalg.svd(centred, full_matrices=False)[2][: min(n - 1, 256)]
    np.testing.assert_allclose(axes.T @ axes, np.eye(256), atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(leading @ axes, axis=1), 1)


def test_many_classes_are_fitted_generatively_and_too_many_are_refused_at_once(monkeypatch):
    monkeypatch.setattr("hybrid.estimators._embeddings._MOST_CLASSES_BLENDED", 3)
    x, y, classes = clusters()
    classifier = fit(x, y)
    assert set(classifier.cv_results_["param_alpha"]) == {0}
    assert classifier.score(x, classes) > 0.85
    with pytest.raises(ValueError, match="2,001 classes"):
        fit(["text"] * 4002, np.arange(4002) // 2, lambda _: pytest.fail("It was encoded."))


def test_the_first_examples_to_label_cover_the_classes():
    x, _, classes = clusters(noise=0.15)
    first = HybridEmbeddingClassifier(random_state=0).next_to_label(x, n=4)
    assert sorted(classes[first]) == [0, 1, 2, 3]


def test_mistakes_are_named_with_their_remedy(fitted, monkeypatch):
    x, y, _ = clusters()
    with pytest.raises(ValueError, match="name an encoder"):
        fit(["card", "loan"], [0, 1])
    with pytest.raises(ValueError, match="has 39 features"):
        fitted.predict(x[:, 1:])
    with pytest.raises(ValueError, match="smoothing"):
        fit(x, y, smoothing=2)
    with pytest.raises(TypeError, match="a name, folder or function"):
        fit(x, y, 0.5)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[pretrained\]"'):
        fit(["card", "loan"], [0, 1], "a/name")


@pytest.mark.filterwarnings("ignore:No model predicts")  # the checks' labels are random
def test_scikit_learn_s_checks():
    reason = {"check_classifiers_classes": "-1 marks an unlabelled example"}
    classifier = HybridEmbeddingClassifier(alpha=0, smoothing=0.5)
    check_estimator(classifier, expected_failed_checks=reason, on_skip=None)
