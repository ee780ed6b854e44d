"""The tuned model's features: a scene vector for each image, and a short vector for each patch."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from sklearn.decomposition import KernelPCA

from hybrid._typing import Array, Seed
from hybrid.estimators.inputs._scene_description import (
    PART_WEIGHTS,
    Describer,
    learn_describer,
    patch_parts,
)
from hybrid.vision import (
    MAX_PCA_IMAGES,
    N_MAPS,
    ImageLike,
    ImageTransformer,
    Projection,
    Reader,
    as_random_state,
    fit_whitening,
    responses_and_edges,
)

# The lengths of the vectors, chosen on the book's photographs: see chapter 17.
SCENE_DIMENSIONS = 80
_TEXTON_DIMENSIONS = 8
_TASK = "Describing"  # on the progress bar
_MAX_CLUSTERED_IMAGES = 100  # their maps are held in memory together
# Scaling must not blow up a direction in which nothing varies.
_SMALLEST_VARIANCE = 1e-10
_SMALLEST_PATCH_VARIANCE = 1e-6


class Scenes(NamedTuple):
    """What :class:`SceneFeatures` finds in n images."""

    scenes: Array  # (n, d), where d is 80, or less than the number of training images
    patches: Array  # (n, 77, 16)
    texton_maps: Array  # (n, 50, 75)


@dataclass(kw_only=True, eq=False, repr=False)
class SceneFeatures(ImageTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Describe each image by one scene vector, and each of its 77 patches by 16 numbers.

    The scene vector pools local descriptors of colour, and of edges at three sizes, with more
    weight near the centre. A texton histogram and a coarse map of the edges join them, and PCA
    shortens the whole. A patch has 8 principal components of its square-rooted texton histogram,
    its position, its contrast with the image's border and its edges' orientations.

    No label is used, and nothing is pretrained. The codebooks are learnt from at most 100 of the
    training images and the PCA from at most 1,000; the others are read a few at a time. Every
    method also takes the output of `hybrid.vision.grid_maps` in place of an image.

    Parameters
    ----------
    n_jobs, random_state, verbose
        As for :class:`TextonFeatures`.

    Attributes
    ----------
    describer_
        The textons, as ``vocabulary``, and the four ``codebooks``.
    balance_ : ndarray of shape (9636,)
        The factor for each column of a description that gives each part its share of the variance.
    scene_pca_, patch_pca_ : (mean, matrix)
        From an image's description to its scene vector, before that is scaled to a fixed length,
        and from a patch's to its 16 numbers. Each is ``(description - mean) @ matrix``.

    Examples
    --------
    >>> from skimage import data
    >>> found = SceneFeatures(random_state=0).fit_transform([data.chelsea(), data.coffee()])
    >>> found.scenes.shape, found.patches.shape
    ((2, 1), (2, 77, 16))
    """

    _maps = staticmethod(responses_and_edges)
    _n_maps = N_MAPS

    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool | None = None

    def transform(self, images: Iterable[ImageLike]) -> Scenes:
        """Return ``scenes`` (n, d), ``patches`` (n, 77, 16) and ``texton_maps`` (n, 50, 75)."""
        return _stack(self._stream(self._features, self._readers(images), _TASK))

    def describe(self, images: Iterable[ImageLike]) -> Array:
        """Return the scene vectors as they are before PCA: shape (n_images, 9636), float32."""
        readers = self._readers(images)
        stream = self._stream(partial(_measure, self.describer_), readers, _TASK)
        return np.array([self.balance_ * (parts[0] - self.scene_pca_.mean) for parts in stream])

    @np.errstate(under="ignore")
    def _fit(self, images: list[Reader]) -> dict[int, tuple[Array, Array, Array]]:
        """Fit, and return the features of the images that were read for it, by position."""
        if len(images) < 2:
            raise ValueError("SceneFeatures needs at least 2 images to see how scenes vary.")
        rng = as_random_state(self.random_state)
        chosen = rng.permutation(len(images))[:MAX_PCA_IMAGES].tolist()
        readers = [images[i] for i in chosen]
        sample = list(self._stream(np.asarray, readers[:_MAX_CLUSTERED_IMAGES], _TASK))
        describer = learn_describer(sample, rng)

        readers[: len(sample)] = [maps.view for maps in sample]  # which need no second reading
        measured = list(self._stream(partial(_measure, describer), readers, _TASK))
        scenes, patches, texton_maps = zip(*measured, strict=True)
        descriptions = np.array(scenes)
        sizes = [len(part) for part in describer.scene_parts(sample[0], texton_maps[0])]
        balance = _balance(descriptions, sizes)
        patch_sample = np.concatenate(patches[:_MAX_CLUSTERED_IMAGES])

        self.scene_pca_ = _scene_projection(descriptions, balance)
        self.patch_pca_ = _patch_projection(patch_sample, len(describer.vocabulary.textons))
        self.describer_ = describer
        self.balance_ = balance
        return {i: self._project(*parts) for i, parts in zip(chosen, measured, strict=True)}

    def _finish(self, found: dict[int, tuple[Array, Array, Array]], images: list[Reader]) -> Scenes:
        rest = {i: read for i, read in enumerate(images) if i not in found}
        found |= zip(rest, self._stream(self._features, [*rest.values()], _TASK), strict=True)
        return _stack(found[i] for i in range(len(images)))

    def _features(self, maps: Array) -> tuple[Array, Array, Array]:
        return self._project(*_measure(self.describer_, maps))

    @np.errstate(under="ignore")
    def _project(self, scene: Array, patches: Array, textons: Array) -> tuple[Array, Array, Array]:
        # One length for all: a new image falls less inside the training images' span than they do.
        scene = self.scene_pca_(scene).astype(np.float64)
        scene *= np.sqrt(SCENE_DIMENSIONS / max(float(scene @ scene), _SMALLEST_VARIANCE))
        return scene, self.patch_pca_(patches), textons


@np.errstate(under="ignore")
def _measure(describer: Describer, maps: Array) -> tuple[Array, Array, Array]:
    textons = describer.texton_map(maps)
    scene = np.concatenate(describer.scene_parts(maps, textons), dtype=np.float32)
    patches = np.hstack(patch_parts(maps, textons), dtype=np.float32)
    return scene, patches, textons.astype(np.int8)


def _stack(features: Iterable[tuple[Array, Array, Array]]) -> Scenes:
    return Scenes(*map(np.array, zip(*features, strict=True)))


def _balance(descriptions: Array, sizes: list[int]) -> Array:
    """The factor for each column that gives each part its share of a total variance of one."""
    variances = np.add.reduceat(descriptions.var(axis=0), np.cumsum(sizes) - sizes)
    shares = np.array(list(PART_WEIGHTS.values())) / sum(PART_WEIGHTS.values())
    return np.sqrt(shares / variances.clip(_SMALLEST_VARIANCE)).repeat(sizes).astype(np.float32)


def _scene_projection(descriptions: Array, balance: Array) -> Projection:
    """PCA from the images' inner products, which is quicker: there are far more columns."""
    mean = descriptions.mean(axis=0, dtype=np.float64)
    rows = (descriptions - mean) * balance
    pca = KernelPCA(min(SCENE_DIMENSIONS, len(rows) - 1), kernel="precomputed")
    axes = pca.fit(rows @ rows.T).transform(rows.T)  # where each column's unit vector lands
    return Projection(mean.astype(np.float32), (balance[:, None] * axes).astype(np.float32))


def _patch_projection(patches: Array, n_textons: int) -> Projection:
    """Whiten the leading components of the texton columns, and standardise the other columns."""
    textons, others = np.hsplit(patches, [n_textons])
    axes = fit_whitening(textons, _TEXTON_DIMENSIONS, _SMALLEST_PATCH_VARIANCE).matrix
    scales = others.var(axis=0, ddof=1, dtype=np.float64).clip(_SMALLEST_PATCH_VARIANCE) ** -0.5
    return Projection(patches.mean(axis=0), block_diag(axes[:, ::-1], np.diag(scales)))
