import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import entropy

from hybrid.estimators.ensemble._calibration import best_powers, best_weights, fit_temperature
from hybrid.estimators.ensemble._ensemble import multiply
from hybrid.estimators.ensemble._members import temper

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(scale=0.5, size=(4000, 3))
Y = (LOGITS + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)
EVEN = np.full(3, 1 / 3)


def calibrated(logits, y):
    even = np.full(logits.shape[1], 1 / logits.shape[1])
    heat, kind = fit_temperature(logits, y, even)
    return temper(logits, heat, even, kind)


@pytest.mark.parametrize("kind", ["plain", "robust"])
def test_heat_leaves_the_frequencies(kind):
    frequencies = np.array([0.9, 0.07, 0.03])
    hot = np.exp(temper(LOGITS, 1e9, frequencies, kind))
    np.testing.assert_allclose(hot, np.tile(frequencies, (4000, 1)), atol=1e-8)


def test_small_log_odds_are_divided_and_large_ones_are_reined_in():
    odds = np.diff(temper(np.array([[0, 0.02], [0, 2e6]]), 2.0, np.array([0.5, 0.5]), "robust"))
    np.testing.assert_allclose(odds.ravel(), [0.01, 2 * np.log(1e6)], rtol=1e-5)


def test_the_temperature_undoes_overconfidence_and_is_plain_where_that_is_true():
    y = (4 * LOGITS + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)
    assert fit_temperature(280 * LOGITS, y, EVEN) == (pytest.approx(70, rel=0.2), "plain")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_few_labels_all_right_or_all_wrong_send_it_to_no_limit(sign):
    y = np.arange(6) % 2
    sure = np.exp(calibrated(sign * 50 * np.eye(2)[y], y)).max(axis=1)
    assert (sure > 0.55).all() and (sure < 0.995).all()


def test_members_that_are_alike_get_equal_weights():
    weights = best_weights([calibrated(LOGITS[:30], Y[:30])] * 3, Y[:30])
    np.testing.assert_allclose(weights, 1 / 3, atol=1e-6)


def test_many_labels_give_the_true_model_the_weight():
    assert best_weights([calibrated(LOGITS, Y), calibrated(LOGITS[::-1], Y)], Y)[0] > 0.8


def test_the_weights_minimise_the_penalised_brier_score_of_the_average():
    y, shares = Y[:12], np.linspace(1e-4, 1 - 1e-4, 9999)
    tables = [calibrated(each, y) for each in (3 * LOGITS[:12], np.eye(3)[y] + LOGITS[12:24])]
    first, second = np.exp(tables)
    mixed = shares[:, None, None] * first + (1 - shares[:, None, None]) * second
    brier = ((mixed - np.eye(3)[y]) ** 2).sum(axis=2).mean(axis=1)
    cost = brier + (5 / 12) ** 2 * entropy([shares, 1 - shares], [[0.5], [0.5]])
    assert best_weights(tables, y)[0] == pytest.approx(shares[cost.argmin()], abs=1e-3)


def test_an_average_that_is_half_as_sure_as_it_should_be_is_squared():
    y = (3 * LOGITS + np.random.default_rng(1).gumbel(size=LOGITS.shape)).argmax(axis=1)
    powers = best_powers({None: log_softmax(1.5 * LOGITS, axis=1)}, y, EVEN)
    assert powers == pytest.approx({None: 2}, abs=0.2)


def test_independent_views_multiply_in_full_and_a_copy_counts_half():
    other = RNG.normal(size=LOGITS.shape)
    y = (2 * LOGITS + other + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)
    views = {"a": log_softmax(2 * LOGITS, axis=1), "b": log_softmax(other, axis=1)}
    joint = log_softmax(2 * LOGITS + other, axis=1)
    np.testing.assert_allclose(multiply(views, {}, EVEN), joint)
    assert best_powers(views, y, EVEN) == pytest.approx({"a": 1, "b": 1}, abs=0.1)
    assert best_powers({"a": joint, "b": joint}, y, EVEN) == pytest.approx(
        {"a": 0.5, "b": 0.5}, abs=0.05
    )
