"""``preset="tuned"``: the two models that it multiplies, and how it trains and outlines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize

from hybrid._typing import Array
from hybrid.estimators.ensemble import (
    AveragingClassifier,
    Candidate,
    Maker,
    Member,
    Setting,
    blend,
    fitted_shares,
    warn_unless_converged,
)
from hybrid.estimators.inputs import ON_BORDER, PATCH_POSITIONS, Scenes, Views
from hybrid.models import (
    BACKGROUND,
    OBJECT,
    UNKNOWN,
    Data,
    GaussianModel,
    NormalGamma,
    PatchData,
    PatchModel,
    SceneData,
    ScenePatchModel,
    TemperedModel,
    Tied,
    label_weight,
)
from hybrid.training import train
from hybrid.vision import mask_to_patch_labels, outline_object

# The constants of this file were set on the book's photographs and collages: see chapter 17.
_ALPHAS = (0.1, 0.0, 0.3)  # the first is used if no label can be held out
# With fewer labels a class, α = 1 is far behind, and yet may win a cross-validation by chance.
_ENOUGH_FOR_ONE = 10
_TOLERANCE = 1e-2  # nats, for each thousand images
# With nothing to hold out, the divisor that suited one label a class on photographs and collages.
_BLIND_TEMPERATURE = 6.0
TEMPERATURE = 2.5  # of the scene model; the patch model has this for each patch
RIDGE = 0.25  # added to the variances of the scene vectors
PATCH_ANCHOR_WEIGHT = 10.0  # the least weight of a labelled image in the patch model
PATCH_OPTIONS: dict[str, Any] = {"n_components": 2, "n_background": 6, "floor": 0.4}
# A class with fewer masks gets a guessed one for each other labelled image. The guesses improve
# the outlines if it has one mask, and worsen them if it has five.
_ENOUGH_MASKS = 5

#: What stands in for a mask in a class that has too few.
CENTRAL_GUESS = np.select(
    [ON_BORDER, np.hypot(*PATCH_POSITIONS.T) < 0.55], [BACKGROUND, OBJECT], UNKNOWN
).astype(np.int8)


def label_patches(mask: Array) -> Array:
    """Call a patch object if that covers half of it; or, if none is so covered, a tenth."""
    labels = mask_to_patch_labels(mask, cover=0.5)
    return labels if (labels == OBJECT).any() else mask_to_patch_labels(mask, cover=0.1)


def _temperature_share(n_classes: int) -> float:
    """The share of TEMPERATURE that so many classes can bear before their means merge.

    Sharing an image equally among them gains ln C of entropy. It loses fit in C - 1 directions,
    and that loss is divided by T.
    """
    return min(1.0, float((n_classes - 1) / np.log(n_classes) / (7 / np.log(8))))


def scene_model(data: Data, n_classes: int) -> TemperedModel:
    """One Gaussian a class, with a shared covariance that is shrunk by adding a ridge."""
    labelled = data.labelled
    share = _temperature_share(n_classes)
    n_counted = len(data) + 2 * len(labelled)  # the prior falls on θ and on θ̃
    prior = NormalGamma(rate=RIDGE / share * n_counted / 4)
    gaussians = GaussianModel(n_classes, data.x.shape[1], Tied(prior), concentration=n_counted)
    return TemperedModel(gaussians, TEMPERATURE * share, anchor=labelled)


def patch_model(data: PatchData, n_classes: int) -> TemperedModel:
    """The paper's patch model, in which all the patches of an image count as one."""
    labelled = data.labelled
    labels = labelled.tau.reshape(len(labelled), -1).copy()
    has_object = (labels == OBJECT).any(axis=1)
    n_masks = np.bincount(labelled.y[has_object], minlength=n_classes)[labelled.y]
    unmasked = (labels == UNKNOWN).all(axis=1)
    guessed = (n_masks == 0) | (unmasked & (n_masks < _ENOUGH_MASKS))
    labels[guessed] = CENTRAL_GUESS
    anchor = PatchData(labelled.split_by_image(labelled.x), labelled.y, labels)
    anchor = anchor[guessed | ~unmasked]
    mixtures = PatchModel(n_classes, data.x.shape[1], **PATCH_OPTIONS)
    weight = label_weight(1, len(anchor), len(data), least=PATCH_ANCHOR_WEIGHT)
    n_patches = labels.shape[1]
    return TemperedModel(mixtures, TEMPERATURE * n_patches, anchor=anchor, anchor_weight=weight)


def product_model(data: SceneData) -> ScenePatchModel:
    """The scene model times the patch model, each anchored to the labelled images."""
    n_classes = data.y.max() + 1
    scenes = Data(data.x, data.y)
    return ScenePatchModel(scene_model(scenes, n_classes), patch_model(data.patches, n_classes))


def without_anchors(model: ScenePatchModel) -> ScenePatchModel:
    """Return the model without its labelled images, which only training reads."""
    parts = model.scene, model.patch
    return ScenePatchModel(*(TemperedModel(part.model, part.temperature) for part in parts))


class SceneReader:
    """Gives a model the scene vectors and the patches of some images."""

    def transform(self, x: Views) -> SceneData:
        """Return them with no labels."""
        return SceneData(x.parts["scenes"], PatchData(x.parts["patches"]))


@dataclass(frozen=True)
class SceneCandidate(Candidate):
    """Cross-validation trains the scene model alone, which is quick and has nearly all the say."""

    x: Views
    seed: int
    reader = SceneReader()

    def fit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """See :class:`Candidate`."""
        data = Data(self.x.parts["scenes"], y)
        return self._train(scene_model(data, y.max() + 1), data, alphas)

    def refit(self, y: Array, alphas: Sequence[float]) -> list[Member]:
        """Train the product of the two models."""
        scenes, patches, patch_labels = self.x.parts.values()
        data = SceneData(scenes, PatchData(patches, y, patch_labels))
        members = self._train(product_model(data), data, alphas)
        bare = without_anchors(members[0].model)
        return [replace(member, model=bare) for member in members]

    def _train(self, model: Any, data: Data, alphas: Sequence[float]) -> list[Member]:
        """The prior is on θ and on θ̃, as (23) is printed."""
        options: dict = {"prior_on": "both", "tol": _TOLERANCE * max(1, len(data) / 1000)}
        fit = train(model, data, 0, random_state=self.seed, progress=False, **options)
        warn_unless_converged(fit, "Check that the images are not all alike.")
        first = Member.of(self.reader, model, fit, fitted_shares(model, fit.theta, data))
        return [blend(first, data.labelled, alpha, max_iter=100, **options) for alpha in alphas]


class SceneClassifier(AveragingClassifier):
    """The second stage of ``preset="tuned"``. Its ``X`` is the output of `SceneFeatures`."""

    _search_rows = 500, 1500

    def fit(self, X: Scenes, y: Any, patch_labels: Any = None) -> Self:
        """Search, train and calibrate. ``patch_labels`` are as for `HybridPatchClassifier`."""
        if patch_labels is None:
            return super().fit(X, y)
        tau = PatchData(X.patches, None, patch_labels).tau.reshape(len(X.patches), -1)
        return super().fit(Views({"scenes": X.scenes, "patches": X.patches, "tau": tau}), y)

    def _open(self, X: Any, reset: bool) -> Views:
        if isinstance(X, Views):
            return X
        tau = np.full(X.patches.shape[:2], UNKNOWN)
        return Views({"scenes": X.scenes, "patches": X.patches, "tau": tau})

    def _grid(self, x: Views, y: Array) -> list[Setting]:
        is_enough = np.bincount(y[y >= 0]).mean() >= _ENOUGH_FOR_ONE
        return [Setting({}, (*_ALPHAS, 1.0) if is_enough else _ALPHAS)]

    def _maker(self, x: Views, y: Array, seed: int) -> Maker:
        return lambda setting: SceneCandidate(x, seed)

    def _vectors(self, x: Views) -> Array:
        return normalize(x.parts["scenes"])

    def _uncalibrated(self, member: Member) -> Member:
        return replace(member, temperature=_BLIND_TEMPERATURE)

    @np.errstate(under="ignore")
    def object_probability(self, found: Scenes, classes: Array) -> Array:
        """Return p(patch j shows the object | x_j, c, θ̃), of shape (N, 77).

        Parameters
        ----------
        classes : array of shape (N,)
            Each image's c, as an index into ``classes_``.
        """
        # θ̃ describes the patches best. A pickle of an earlier format has only θ.
        theta = self.theta_ if self.theta_tilde_ is None else self.theta_tilde_
        _, of_patches = self.model_.split(theta)
        mixtures = self.model_.patch.model
        images = (PatchData(patches[None]) for patches in found.patches)
        tables = (mixtures.object_probability(of_patches, image) for image in images)
        return np.array([table[:, k] for table, k in zip(tables, classes, strict=True)])

    def outline(
        self, found: Scenes, classes: Array, shapes: list[tuple[int, int]]
    ) -> Iterator[Array]:
        """Yield which pixels of each image show its object.

        Parameters
        ----------
        classes, shapes : sequences of N items
            Each image's index into ``classes_``, and the (rows, columns) of its outline.
        """
        objects = self.object_probability(found, classes)
        return map(outline_object, objects, found.texton_maps, shapes)
