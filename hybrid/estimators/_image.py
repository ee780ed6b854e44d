"""The hybrid classifier for photographs: patch features and the patch model, joined."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hybrid._typing import Array, Seed, as_generator
from hybrid.coupling import check_alpha
from hybrid.estimators._patch import HybridPatchClassifier
from hybrid.estimators._scene_classifier import SceneClassifier, label_patches
from hybrid.estimators.ensemble import Classifier
from hybrid.estimators.inputs import SceneFeatures, Scenes, read_labels
from hybrid.estimators.labelling import read_pool
from hybrid.vision import (
    ImageLike,
    TextonFeatures,
    as_image_list,
    image_digest,
    image_shape,
    mask_to_patch_labels,
    patches_to_pixels,
    read_mask,
)

_PRESETS = ("tuned", "paper")


@dataclass(frozen=True)
class _Learnt:
    """Features that were fitted to some images, and what they found in them."""

    seed: Seed
    digests: list[bytes]
    features: SceneFeatures
    scenes: Scenes

    def recall(self, features: Any, digests: list[bytes]) -> Scenes | None:
        """Return what ``features.transform`` would, if it is this fit and has seen the images."""
        if getattr(features, "balance_", None) is not self.features.balance_:
            return None
        places = {digest: place for place, digest in enumerate(self.digests)}
        if not places.keys() >= set(digests):
            return None
        rows = [places[digest] for digest in digests]
        return Scenes(*(part[rows] for part in self.scenes))


#: Each round of labelling brings the same images, to a new classifier or to the same one.
_latest: _Learnt | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class HybridImageClassifier(Classifier):
    """Recognise and segment objects in photographs, from few labels and many unlabelled images.

    ``X`` is a sequence of paths or arrays, of any size.

    Parameters
    ----------
    preset : {"tuned", "paper"}
        "tuned" multiplies a tempered patch model by a Gaussian model of the scene vector of
        :class:`SceneFeatures`. "paper" is section 4, which is far less accurate:
        :class:`TextonFeatures` and :class:`HybridPatchClassifier`, as in the book's Figure 8.
    alpha : "auto" or float
        From 0, generative, to 1, discriminative. With "auto", "tuned" averages over 0, 0.1 and
        0.3, and from ten labels a class 1 too. If no class has two labels it takes 0.1.
        "paper" takes 0.65, with no search.
    class_prior, class_weight, unlabelled, n_jobs, random_state, verbose
        As for :class:`HybridClassifierCV`, whose attributes from ``classes_`` to ``objective_``
        "tuned" also has. "paper" has those of :class:`HybridPatchClassifier`, and takes neither of
        the first two.

    Attributes
    ----------
    features_, classifier_
        The two fitted stages: from images to features, and from features to classes.

    Notes
    -----
    "tuned" looks hardest at the middle of an image. In a class with fewer than five masks, it
    takes each labelled image without one to show the object in the middle and background at the
    border. Masks serve ``segment``, and hardly change ``predict``. It trains on at most about
    20,000 labelled and 10,000 unlabelled images.

    The process keeps the features of the images that "tuned" last learnt from, so a further
    ``next_to_label``, ``fit`` or ``predict`` on those does not compute them again.
    """

    preset: str = "tuned"
    alpha: float | str = "auto"
    class_prior: dict | None = None
    class_weight: dict | str | None = None
    unlabelled: Any = "auto"
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool | None = None

    def _stages(self) -> tuple[Any, Any, Callable[[Array], Array]]:
        """The features, the classifier, and the rule from a mask to patch labels."""
        if self.preset not in _PRESETS:
            raise ValueError(f"preset must be one of {list(_PRESETS)}, got {self.preset!r}.")
        shared: dict[str, Any] = {
            "n_jobs": self.n_jobs,
            "random_state": int(as_generator(self.random_state).integers(2**31)),
            "verbose": self.verbose,
        }
        options = shared | {"unlabelled": self.unlabelled}
        if self.alpha != "auto":
            options["alpha"] = check_alpha(self.alpha)
        if self.preset == "paper":
            for name in "class_prior", "class_weight":
                if getattr(self, name) is not None:
                    raise ValueError(f"{name} needs preset='tuned', whose odds are calibrated.")
            classifier = HybridPatchClassifier(**options)
            return TextonFeatures(**shared), classifier, mask_to_patch_labels
        options |= {"class_prior": self.class_prior, "class_weight": self.class_weight}
        return SceneFeatures(**shared), SceneClassifier(**options), label_patches

    def _learn_features(self, features: Any, images: list[Any]) -> tuple[Any, Any]:
        """Return the first stage fitted, and its output. Neither depends on the labels."""
        global _latest
        digests = _digests(images)
        if not isinstance(features, SceneFeatures):
            return features, features.fit_transform(images)
        seed = None if self.random_state is None else features.random_state
        learnt = _latest
        if learnt is None or (learnt.seed, learnt.digests) != (seed, digests):
            learnt = _Learnt(seed, digests, features, features.fit_transform(images))
            _latest = learnt
        features = copy(learnt.features).set_params(n_jobs=self.n_jobs, verbose=self.verbose)
        return features, learnt.scenes

    def _encoded(self, X: Iterable[ImageLike]) -> tuple[Any, Any]:
        """Return the second stage of "tuned", unfitted, and the features of X as it takes them."""
        if self.preset == "paper":
            return self, X
        features, classifier, _ = self._stages()
        _, scenes = self._learn_features(features, as_image_list(X))
        return classifier, classifier._open(scenes, reset=True)

    def fit(
        self,
        X: Iterable[ImageLike],
        y: Any,
        masks: Iterable[ImageLike | None] | None = None,
    ) -> Self:
        """Learn the features, and train. If this fails, an earlier fit is left as it was.

        Parameters
        ----------
        y : array-like of shape (N,)
            Integers, whole floats or strings, with unlabelled images marked.
        masks : sequence of N items, optional
            For each image None, or a mask that :func:`~hybrid.vision.read_mask` reads.
        """
        features, classifier, rule = self._stages()
        images = as_image_list(X)
        classes, codes = read_labels(X, y, self.unlabelled, len(images))  # before the slow part
        if isinstance(classifier, SceneClassifier):
            classifier.classes_ = classes
            classifier._check_arguments(codes)
        patch_labels = None if masks is None else _patch_labels(masks, images, codes, rule)
        features, described = self._learn_features(features, images)
        classifier.fit(described, y, patch_labels)
        self.features_ = features
        self.classifier_ = classifier
        self.classes_ = classes
        self.alpha_ = getattr(classifier, "alpha_", classifier.alpha)
        return self

    def __getattr__(self, name: str) -> Any:
        """The second stage's fitted attributes are this classifier's too."""
        is_fitted_name = name.endswith("_") and name[0] != "_" and name != "n_features_in_"
        if is_fitted_name and "classifier_" in vars(self):
            return getattr(self.classifier_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _patches(self, X: Iterable[ImageLike]) -> Any:
        check_is_fitted(self)
        images = as_image_list(X)
        digests = _digests(images)
        scenes = _latest and _latest.recall(self.features_, digests)
        return scenes or self.features_.transform(images)

    def predict_log_proba(self, X: Iterable[ImageLike]) -> Array:
        """Return the log of :meth:`predict_proba`."""
        patches = self._patches(X)
        return self.classifier_.predict_log_proba(patches)

    def next_to_label(
        self, X: Iterable[ImageLike], y: Any = None, n: int = 10, *, exclude: Any = ()
    ) -> Array:
        """Do as :meth:`HybridClassifierCV.next_to_label`, on the features of "tuned".

        Parameters
        ----------
        y, n, exclude
            As there.
        """
        images = as_image_list(X)
        read_pool(X, y, self.unlabelled, len(images))  # before the slow part
        classifier, described = clone(self).set_params(preset="tuned")._encoded(images)
        return classifier.next_to_label(described, y, n, exclude=exclude)

    def segment(self, X: Iterable[ImageLike]) -> list[Array]:
        """Return for each image a map of its own size: indices into ``classes_``, -1 background.

        A pixel gets the image's most probable class where the patches around it more probably
        show an object than background. "tuned" then fits that outline to the image's own regions.
        """
        images = as_image_list(X)
        patches = self._patches(images)
        best = self.classifier_.predict_proba(patches).argmax(axis=1)
        shapes = [image_shape(image) for image in images]
        if isinstance(self.classifier_, SceneClassifier):
            outlines = self.classifier_.outline(patches, best, shapes)
        else:
            backgrounds = (tau[:, -1] for tau in self.classifier_.predict_patch_proba(patches))
            outlines = (each < 0.5 for each in map(patches_to_pixels, backgrounds, shapes))
        return [
            np.where(inside, k, -1).astype("i2") for inside, k in zip(outlines, best, strict=True)
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _digests(images: list[Any]) -> list[bytes]:
    """This opens every file, so a missing one is found before any is described."""
    digests = []
    for position, image in enumerate(images):
        try:
            digests.append(image_digest(image))
        except ValueError as error:
            raise ValueError(f"images[{position}]: {error}") from error
    return digests


def _patch_labels(
    masks: Any, images: list[Any], codes: Array, rule: Callable[[Array], Array]
) -> list[Array | None]:
    masks = list(masks)
    if len(masks) != len(images):
        raise ValueError(
            f"masks has {len(masks)} items for {len(images)} images; "
            "give None for an image without a mask."
        )
    labels: list[Array | None] = []
    for n, (mask, image) in enumerate(zip(masks, images, strict=True)):
        try:
            labels.append(None if mask is None else rule(read_mask(mask, image)))
        except ValueError as error:
            raise ValueError(f"masks[{n}]: {error}") from error
        if codes[n] < 0 and (known := labels[n]) is not None and (known >= 0).any():
            raise ValueError(
                f"Image {n} has a mask but no class. "
                "Give it a class in y, or None in place of its mask."
            )
    return labels
