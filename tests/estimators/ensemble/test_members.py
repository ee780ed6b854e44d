"""A member's evidence is its model's, by the quick path for linear models too."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax

from hybrid import HybridTextClassifier
from hybrid.estimators.ensemble import Member
from hybrid.models import Data, DirectionModel, MultinomialModel
from hybrid.objectives import class_log_posterior


class Squared(MultinomialModel):
    def log_joint(self, theta, data):
        return super().log_joint(theta, Data(data.x**2))


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_components", [1, 2])
@pytest.mark.parametrize("kind", [MultinomialModel, DirectionModel, Squared])
def test_the_evidence_is_the_posterior_of_the_model(kind, n_components, container):
    rng = np.random.default_rng(0)
    model = kind(3, 7, n_components=n_components)
    theta = rng.normal(size=model.layout.size)
    data = Data(container(rng.poisson(1, (20, 7)).astype(float)))
    evidence, _ = Member(None, model, theta, theta, np.full(3, 1 / 3)).evidence(data)
    expected = class_log_posterior(model, theta, data)
    np.testing.assert_allclose(log_softmax(evidence, axis=1), expected, atol=1e-12)


def test_predicting_adds_nothing_to_a_pickle():
    fitted = HybridTextClassifier().fit(["rain", "goal", "rain and wind"], ["a", "b", None])
    loaded = pickle.loads(pickle.dumps(fitted))
    assert not any("_linear_form" in vars(member) for member in loaded._ensemble.members)
    np.testing.assert_array_equal(loaded.predict_proba(["wind"]), fitted.predict_proba(["wind"]))
