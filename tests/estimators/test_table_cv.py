import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.datasets import load_wine, make_moons
from sklearn.metrics import log_loss
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from hybrid import HybridClassifier, HybridClassifierCV
from hybrid.estimators import _table_candidates as _candidates

X, Y = load_wine(return_X_y=True)


def keep(y, n):
    """Hide all but the first n labels of each class."""
    return np.where(pd.Series(y).groupby(y).cumcount() < n, y, -1)


@pytest.fixture(scope="module")
def wine():
    return HybridClassifierCV(random_state=0).fit(X, keep(Y, 2))


@pytest.mark.filterwarnings("ignore:No model predicts")
@parametrize_with_checks(
    [HybridClassifierCV()],
    expected_failed_checks=lambda _: {
        "check_classifiers_classes": "It uses -1 as a class, which here means unlabelled."
    },
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    # The checks fit some ninety times, so only those of the answers get the default search.
    if not any(name in str(check) for name in ("_invariance", "_idempotent", "_pickle")):
        monkeypatch.setattr(
            _candidates, "_GRID", [("columns", False, 8, "tied", False, 0.05, (0.0,))]
        )
    check(estimator)


def test_two_labels_a_class_are_enough(wine):
    assert wine.n_scored_ == 6
    assert wine.score(X, Y) > 0.85
    assert log_loss(Y, wine.predict_proba(X)) < 0.45


def test_the_results_describe_the_model_that_predicts(wine):
    results = pd.DataFrame(wine.cv_results_)
    best = results.loc[wine.best_index_]
    assert (best.rank_test_score, best.weight) == (1, results.weight.max())
    assert (best.params, best.mean_test_score) == (wine.best_params_, wine.best_score_)
    assert wine.alpha_ == pytest.approx(results.weight @ results.param_alpha)
    again = HybridClassifierCV(**wine.best_params_, random_state=0).fit(X, keep(Y, 2))
    assert again.cv_results_["params"] == [wine.best_params_]
    np.testing.assert_allclose(again.theta_, wine.theta_)


def floored(probabilities):
    """With two labels a class, (1 / 4)² of the probability is spread evenly."""
    return (15 * probabilities + 1 / 3) / 16


def test_the_prediction_is_a_power_of_the_weighted_mean_of_the_members(wine):
    weights = wine.cv_results_["weight"]
    assert weights.sum() == pytest.approx(1) and np.count_nonzero(weights) > 5
    mean = np.tensordot(weights, wine.predict_member_proba(X), axes=1)
    calibrated = normalize(mean ** wine._ensemble.powers["table"], "l1")
    np.testing.assert_allclose(wine.predict_proba(X), floored(calibrated), atol=1e-12)


def test_the_best_estimator_is_the_heaviest_member_alone(wine):
    alone = wine.best_estimator_
    assert wine.best_params_.items() <= alone.get_params().items()
    np.testing.assert_allclose(
        alone.predict_proba(X), floored(wine.predict_member_proba(X)[wine.best_index_])
    )


def test_n_jobs_changes_nothing(wine):
    parallel = HybridClassifierCV(random_state=0, n_jobs=2).fit(X, keep(Y, 2))
    np.testing.assert_equal(parallel.cv_results_, wine.cv_results_)
    np.testing.assert_array_equal(parallel.predict_proba(X), wine.predict_proba(X))


def test_with_one_label_a_class_every_form_gets_an_equal_weight():
    search = HybridClassifierCV(random_state=0).fit(X, keep(Y, 1))
    np.testing.assert_allclose(search.cv_results_["weight"], [1 / 11] * 11)
    assert np.isnan([search.best_score_, search.labelled_only_score_]).all()
    assert search.score(X, Y) > 0.8


def test_labels_that_are_all_copies_of_one_a_class_are_treated_as_those():
    few = keep(Y, 1)
    rows = np.r_[np.arange(len(Y)), np.flatnonzero(few >= 0)]
    once, twice = (HybridClassifierCV(random_state=0).fit(X[r], few[r]) for r in (..., rows))
    assert once.cv_results_["params"] == twice.cv_results_["params"]


def test_curved_classes_give_the_weight_to_curved_models():
    x, y = make_moons(400, noise=0.05, random_state=0)
    search = HybridClassifierCV(n_splits=3, random_state=0).fit(x, keep(y, 10))
    assert search.best_params_["n_components"] > 1 or search.best_params_["kernel"]
    assert search.score(x, y) > 0.99
    assert search.best_score_ == 1


def test_it_says_so_when_unlabelled_rows_clearly_help():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    x = (rng.normal(size=(600, 30)) + np.outer(6 * y, np.eye(30)[0])) * np.r_[0.3, [1] * 29]
    x = x @ np.linalg.qr(rng.normal(size=(30, 30)))[0]  # two thin sheets, at a slant
    search = HybridClassifierCV(n_splits=2, random_state=0).fit(x, few := keep(y, 15))
    alone = HybridClassifierCV(n_splits=2, random_state=0).fit(x[few >= 0], y[few >= 0])
    assert (search.unlabelled_verdict_, alone.unlabelled_verdict_) == ("helped", "cannot tell")
    assert search.score(x, y) > alone.score(x, y) + 0.03


def test_it_is_safe_when_clusters_cut_across_the_classes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 4)) + np.outer(rng.choice([-4, 4], 400), [0, 1, 1, 1])
    y = (x[:, 0] > 0).astype(int)
    assert HybridClassifier(alpha=0, covariance_type="diag").fit(x, keep(y, 15)).score(x, y) < 0.7
    assert HybridClassifierCV(n_splits=3, random_state=0).fit(x, keep(y, 15)).score(x, y) > 0.9


@pytest.mark.filterwarnings("ignore:No model predicts")
def test_no_hidden_label_leaks_into_its_own_prediction():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(120, 30)), np.r_[np.arange(60) % 2, [-1] * 60]
    search = HybridClassifierCV(n_splits=2, random_state=0).fit(x, y)
    assert search.cv_results_["mean_test_score"].max() < 0.72
    assert search.best_log_loss_ == pytest.approx(np.log(2), abs=0.06)
    assert search.unlabelled_verdict_ == "cannot tell"


def test_a_wide_table_is_cut_to_its_principal_axes():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    x = rng.normal(size=(40, 900)) + y[:, None]
    search = HybridClassifierCV(random_state=0).fit(x, keep(y, 2))
    for params in search.cv_results_["params"]:
        assert params["covariance_type"] in ("diag", "spherical") or params["n_axes"] <= 128
    assert search.score(x, y) == 1


@pytest.mark.filterwarnings("ignore:No model predicts")
def test_a_rare_class_keeps_its_frequency():
    rng = np.random.default_rng(0)
    y = (np.arange(600) % 20 == 0).astype(int)
    x, few = rng.normal(size=(600, 5)) + 0.3 * y[:, None], np.where(np.arange(600) < 80, y, -1)
    probabilities = HybridClassifierCV(n_splits=2, random_state=0).fit(x, few).predict_proba(x)
    assert probabilities[:, 1].mean() == pytest.approx(0.05, abs=0.03)
    assert log_loss(y, probabilities) < 0.23  # 0.199 from the frequencies, and 0.693 at even odds


def test_classes_with_one_label_neither_mislead_the_search_nor_vanish():
    y = np.arange(240) % 6
    x = np.random.default_rng(0).normal(size=(240, 6)) + 7 * np.eye(6)[y]
    few = np.where(y < 2, keep(y, 4), keep(y, 1))
    search = HybridClassifierCV(n_splits=2, random_state=0).fit(x, few)
    assert search.n_scored_ == 8
    assert search.score(x, y) > 0.97


def test_labels_that_cannot_be_predicted_are_pointed_out():
    x, y = np.repeat(np.arange(10.0), 4)[:, None] // 10, np.arange(40) % 2
    with pytest.warns(UserWarning, match="No model predicts the 40 held-out labels better"):
        search = HybridClassifierCV(n_splits=2, random_state=0).fit(x, y)
    assert search.unlabelled_verdict_ == "cannot tell"


def test_the_folds_predict_from_encoded_rows_as_they_would_from_the_table(wine, monkeypatch):
    monkeypatch.setattr(_candidates.TableCandidate, "encoded", lambda self, rows: None)
    again = HybridClassifierCV(random_state=0).fit(X, keep(Y, 2))
    np.testing.assert_allclose(*(each.cv_results_["mean_test_brier"] for each in (again, wine)))


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_scikit_learn_s_setting_for_transformers_changes_nothing(wine, output):
    with config_context(transform_output=output):
        found = HybridClassifierCV(random_state=0).fit(X, keep(Y, 2)).predict_proba(X)
    np.testing.assert_allclose(found, wine.predict_proba(X))


def test_the_discriminative_end_has_a_density_and_the_best_estimator_has_the_shares():
    search = HybridClassifierCV(alpha=1, random_state=0).fit(X, keep(Y, 5))
    assert search.score_samples(3 * X).max() < np.median(search.score_samples(X))
    np.testing.assert_array_equal(search.best_estimator_.class_prior_, search.class_prior_)
    assert search.best_estimator_.means_.equals(search.means_)


def test_em_that_was_cut_short_has_not_converged():
    x = np.random.default_rng(0).normal(size=(3000, 2)) + 1.2 * (np.arange(3000) % 9 == 0)[:, None]
    few = keep((np.arange(3000) % 9 == 0).astype(int), 5)
    one = {"alpha": 0, "covariance_type": "diag", "n_components": 1, "scale": "columns"}
    search = HybridClassifierCV(**one, kernel=False, shrinkage=0.01, random_state=0)
    assert not search.fit(x, few).converged_
    assert search.fit(X, Y).converged_  # with every label, one step is exact
