import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate
from scipy.special import log_softmax, logsumexp
from sklearn.base import clone
from sklearn.datasets import load_wine, make_circles, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_classifiers_classes, parametrize_with_checks

from hybrid import HybridClassifier
from hybrid.models import Data
from hybrid.objectives import hybrid_objective
from hybrid.training import predicted_gain

FAMILIES = pytest.mark.parametrize("family", ["spherical", "diag", "tied", "full"])
X, Y = load_wine(return_X_y=True)
FEW = np.where(np.arange(len(Y)) % 12 == 0, Y, -1)


@parametrize_with_checks(
    [HybridClassifier(tol=0.1, alpha=0)],
    expected_failed_checks=lambda _: {
        "check_classifiers_classes": "It uses -1 as a class, which here means unlabelled."
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_one_expected_failure_passes_with_another_marker():
    check_classifiers_classes("HybridClassifier", HybridClassifier(unlabelled=None, tol=0.1))


@FAMILIES
def test_every_family_keeps_up_with_logistic_regression_on_wine(family):
    known = FEW >= 0
    baseline = LogisticRegression().fit((z := StandardScaler().fit_transform(X))[known], Y[known])
    ours = HybridClassifier(covariance_type=family, shrinkage=0.2).fit(X, FEW)
    assert ours.converged_
    assert ours.score(X, Y) > max(0.94, baseline.score(z, Y) - 0.02)


def test_several_components_follow_curved_classes():
    x, y = make_moons(400, noise=0.06, random_state=0)
    few = np.where(np.arange(400) < 8, y, -1)
    mixture = HybridClassifier(n_components=10, shrinkage=0.01, random_state=0)
    assert mixture.fit(x, few).score(x, y) > 0.99
    assert HybridClassifier().fit(x, few).score(x, y) < 0.9


@pytest.mark.parametrize("solver", ["cg", "lbfgs"])
def test_the_fit_is_a_maximum_of_equation_22(solver):
    fitted = HybridClassifier(covariance_type="diag", scale=None, solver=solver, tol=1e-6)
    z = StandardScaler().fit_transform(X)
    fitted.fit(z, FEW)
    data, offset = Data(z - z[FEW >= 0].mean(axis=0), FEW), fitted.theta_ - fitted.theta_tilde_
    term = hybrid_objective(
        fitted.model_, fitted.theta_tilde_, offset, data, 0.4, prior_on="theta_tilde"
    )
    assert term.value == pytest.approx(fitted.objective_)
    assert predicted_gain(term) < 1.1e-6


def test_at_alpha_one_the_objective_is_that_of_the_model():
    z = StandardScaler().fit_transform(X)
    fitted = HybridClassifier(alpha=1, covariance_type="diag", scale=None).fit(z, FEW)
    model, theta, tilde = fitted.model_, fitted.theta_, fitted.theta_tilde_
    data, known = Data(z - z[FEW >= 0].mean(axis=0)), FEW >= 0
    labels = log_softmax(model.log_joint(theta, data)[0], axis=1)[known, Y[known]].sum()
    rows = logsumexp(model.log_joint(tilde, data)[0], axis=1).sum()
    priors = model.log_prior(theta)[0] + model.log_prior(tilde)[0]
    assert fitted.objective_ == pytest.approx(labels + rows + priors, rel=1e-12)


def test_ranks_see_only_the_order_of_a_column():
    skewed = np.exp(3 * StandardScaler().fit_transform(X))
    plain, bent = (HybridClassifier(scale="ranks").fit(x, FEW).predict(x) for x in (X, skewed))
    assert np.mean(plain == bent) > 0.99 and np.mean(bent == Y) > 0.94


def test_the_kernel_bends_the_boundary():
    x, y = make_circles(300, noise=0.05, factor=0.4, random_state=0)
    few = np.where(np.arange(300) < 20, y, -1)
    assert HybridClassifier(kernel=True, n_axes=20).fit(x, few).score(x, y) > 0.98
    assert HybridClassifier().fit(x, few).score(x, y) < 0.75


def test_dropped_axes_still_count_in_the_density():
    fitted = HybridClassifier(n_axes=1).fit(X[:, [5, 6]], FEW)
    a = np.linspace(-3, 8, 120)
    grid = np.stack(np.meshgrid(a, a), axis=-1).reshape(-1, 2)
    assert np.exp(fitted.score_samples(grid)).sum() * (a[1] - a[0]) ** 2 == pytest.approx(1, 1e-3)


@FAMILIES
@pytest.mark.parametrize("n_components", [1, 2])
def test_at_alpha_one_unlabelled_rows_do_not_matter(family, n_components):
    z = StandardScaler().fit_transform(X)[:, :4]
    moved = np.where(FEW[:, None] < 0, 3 * z[::-1] + 1, z)
    model = HybridClassifier(
        alpha=1, covariance_type=family, n_components=n_components, scale=None, tol=0.1
    ).set_params(temperature=1, random_state=0)
    expected = model.fit(z, FEW).predict_proba(z)
    np.testing.assert_array_equal(model.fit(moved, FEW).predict_proba(z), expected)
    np.testing.assert_array_equal(model.fit(z[FEW >= 0], Y[FEW >= 0]).predict_proba(z), expected)


@FAMILIES
@pytest.mark.parametrize(
    ("scale", "units"),
    [("global", 1e-170), ("global", 1e170), ("columns", 10.0 ** np.arange(-6, 7))],
)
def test_units_do_not_matter(family, scale, units):
    x = StandardScaler().fit_transform(X) * np.linspace(1, 2, 13)
    model = HybridClassifier(
        covariance_type=family, scale=scale, alpha=0.3, tol=1e-7, random_state=0
    )
    plain, changed = clone(model).fit(x, FEW), model.fit(other := (x + 5) * units, FEW)
    np.testing.assert_allclose(changed.predict_proba(other), plain.predict_proba(x), atol=1e-3)
    shift = np.log(units * np.ones(13)).sum()
    np.testing.assert_allclose(changed.score_samples(other) + shift, plain.score_samples(x), 1e-3)


@FAMILIES
def test_score_samples_is_a_density_in_the_inputs_units(family):
    fitted = HybridClassifier(covariance_type=family).fit(X[:, [0, 12]], FEW)
    a, b = np.linspace(8, 18, 80), np.linspace(-900, 2800, 80)
    grid = np.stack(np.meshgrid(a, b, indexing="ij"), axis=-1).reshape(-1, 2)
    density = np.exp(fitted.score_samples(grid)).reshape(80, 80)
    assert integrate.trapezoid(integrate.trapezoid(density, b), a) == pytest.approx(1, abs=1e-3)


def test_shrinkage_is_the_priors_share_of_the_covariance():
    z = StandardScaler().fit_transform(X)
    fitted = HybridClassifier(alpha=0, shrinkage=0.3).fit(z, Y)
    within = np.cov(z - np.array([z[k == Y].mean(axis=0) for k in Y]), rowvar=False)
    found = fitted.model_.family.covariances(fitted.model_.layout.unpack(fitted.theta_))[0]
    expected = 0.7 * np.linalg.eigvalsh(within) + 0.3
    np.testing.assert_allclose(np.linalg.eigvalsh(found), expected, rtol=0.02)


def test_restarts_keep_the_best_whatever_n_jobs_is():
    model = HybridClassifier(covariance_type="diag", n_components=3, alpha=0)
    gains = []
    for seed in range(6):  # with any one seed, the first start may happen to be the best
        model.set_params(random_state=seed)
        values = [model.set_params(n_init=n).fit(X, FEW).objective_ for n in (1, 2, 5)]
        assert values == sorted(values)
        gains.append(values[-1] - values[0])
    assert max(gains) > 1
    assert model.set_params(n_jobs=2).fit(X, FEW).objective_ == values[-1]


def test_a_large_table_is_started_on_a_sample_and_trained_on_every_row():
    rng = np.random.default_rng(0)
    y = (np.arange(12000) % 10 == 0).astype(int)
    x = rng.normal(size=(12000, 2)) + 8 * y[:, None]
    fitted = HybridClassifier(alpha=0, shrinkage=1e-4, scale=None, tol=1e-8)
    fitted.fit(x, np.where(np.arange(12000) < 20, y, -1))
    means = fitted.model_.layout.unpack(fitted.theta_)["means"]
    expected = np.linalg.norm(x[y == 1].mean(axis=0) - x[y == 0].mean(axis=0))
    assert np.linalg.norm(means[1] - means[0]) == pytest.approx(expected, abs=1e-3)


def test_temperature_divides_the_log_odds():
    cold, warm = (HybridClassifier(temperature=t).fit(X, FEW).predict_log_proba(X) for t in (1, 4))
    np.testing.assert_allclose(np.diff(warm), np.diff(cold) / 4)


def test_pipeline_pickle_and_dataframe():
    frame = load_wine(as_frame=True).data
    names = pd.Series(FEW).map({0: "a", 1: "b", 2: "c"})
    expected = np.array(["a", "b", "c"])[HybridClassifier(random_state=0).fit(X, FEW).predict(X)]
    pipeline = make_pipeline(
        StandardScaler().set_output(transform="pandas"), HybridClassifier(random_state=0)
    )
    restored = pickle.loads(pickle.dumps(clone(pipeline).fit(frame, names)))
    assert restored.predict(frame).tolist() == expected.tolist()
    assert restored[-1].feature_names_in_.tolist() == frame.columns.tolist()
    assert (
        restored[-1].predict(frame.iloc[:, ::-1]).tolist() == restored[-1].predict(frame).tolist()
    )
