"""Training examples, with whatever is known of their labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import issparse

from hybrid._typing import Array

# The labels of patches and pixels. UNKNOWN also marks an unlabelled example, as in scikit-learn.
UNKNOWN = -1
BACKGROUND = 0
OBJECT = 1

# Rows to a block: enough to hide NumPy's cost per call, few enough to stay in the cache.
_BLOCK_ROWS = 6656


def _class_indices(y: ArrayLike | None, n_examples: int) -> Array:
    if y is None:
        return np.full(n_examples, UNKNOWN)
    y = np.asarray(y)
    if y.shape != (n_examples,):
        raise ValueError(f"y must hold one label for each of {n_examples} examples: {y.shape}.")
    if y.size and (y.dtype.kind not in "iub" or y.min() < UNKNOWN):
        raise ValueError("y must hold integer class indices from 0, with -1 for unlabelled.")
    return y.astype(np.intp, copy=False)


def label_weight(anchor: float, n_labelled: int, n_others: int, least: float = 1.0) -> float:
    """Return how often to count each labelled example, for ``anchor`` of them to each other one.

    That holds a class near its labels, where it would drift to a commoner subject nearby.
    """
    return max(least, anchor * n_others / n_labelled)


class Data:
    """Feature vectors and their classes. Do not change the arrays afterwards.

    ``len(data)`` counts the examples and ``data[rows]`` selects some.

    Parameters
    ----------
    x : array of shape (N, d)
        A SciPy matrix in CSR or CSC format is kept as it is, for a model that can read one.
    y : integer array of shape (N,), optional
        Class indices from 0, and -1 where the class is unknown. By default none is known.
    """

    #: Whether anything besides the classes is labelled, such as an image's patches.
    has_part_labels = False

    def __init__(self, x: Any, y: ArrayLike | None = None) -> None:
        self.x: Any = x if issparse(x) else np.asarray(x, dtype=np.float64)
        if self.x.ndim != 2:
            raise ValueError(f"x must have shape (n_examples, n_features), got {self.x.shape}.")
        self.y = _class_indices(y, self.x.shape[0])

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.x[rows], self.y[rows])

    @cached_property
    def inputs(self) -> Self:
        """The same examples without their labels."""
        return type(self)(self.x)

    @cached_property
    def labelled(self) -> Self:
        """The examples whose class is known."""
        known = self.y != UNKNOWN
        return self[slice(None) if known.all() else known]

    @cached_property
    def blocks(self) -> list[Self]:
        """The examples in consecutive parts, which the objectives pass to a model in turn."""
        if issparse(self.x) and len(self):  # its model is too large to read once a block
            return [type(self)(self.x, self.y)]
        n_rows = max(1, self.x.shape[0])  # an image has a row for each patch
        step = max(1, _BLOCK_ROWS * len(self) // n_rows)
        return [self[first : first + step] for first in range(0, len(self), step)]

    def __getstate__(self) -> dict[str, Any]:
        # The cached views would each be pickled as a copy.
        cached = ("inputs", "labelled", "blocks")
        return {name: value for name, value in vars(self).items() if name not in cached}


class PatchData(Data):
    """Images as bags of patch vectors, with any mix of class labels and patch labels.

    Parameters
    ----------
    patches : array of shape (N, J, d), or sequence of N arrays of shape (J_n, d)
    y : integer array of shape (N,), optional
        Class indices from 0, and -1 where the class is unknown.
    patch_labels : sequence of N items, optional
        For each image None, or J_n integers: 1 object, 0 background, -1 unknown.

    Attributes
    ----------
    x : array of shape (n_patches, d)
        The patches of all images, one image after another.
    sizes : array of shape (N,)
        The number of patches in each image.
    tau : array of shape (n_patches,)
        The label of each row of ``x``.
    """

    def __init__(
        self,
        patches: Array | Sequence[ArrayLike],
        y: ArrayLike | None = None,
        patch_labels: Array | Sequence[ArrayLike | None] | None = None,
    ) -> None:
        x, sizes = _join_patches(patches)
        classes = _class_indices(y, len(sizes))
        tau = _join_labels(patch_labels, sizes)
        self._fill(x, sizes, classes, tau)

    def _fill(self, x: Array, sizes: Array, y: Array, tau: Array) -> Self:
        self.x = x
        self.sizes = sizes
        self.y = y
        self.tau = tau
        self._starts = np.cumsum(sizes) - sizes
        self.has_part_labels = bool((tau != UNKNOWN).any())
        return self

    def _like(self, x: Array, sizes: Array, y: Array, tau: Array) -> Self:
        return object.__new__(type(self))._fill(x, sizes, y, tau)

    def __getitem__(self, rows: Any) -> Self:
        sizes = self.sizes[rows]
        starts = self._starts[rows]
        if np.ndim(sizes) != 1:
            raise IndexError("Select images with a slice, a list of indices or a boolean array.")
        at: slice | Array
        if isinstance(rows, slice) and rows.step in (None, 1) and len(sizes):
            at = slice(starts[0], starts[-1] + sizes[-1])
        else:
            new_starts = np.cumsum(sizes) - sizes
            at = np.arange(sizes.sum()) + np.repeat(starts - new_starts, sizes)
        return self._like(self.x[at], sizes, self.y[rows], self.tau[at])

    @cached_property
    def inputs(self) -> Self:
        """The same images without their classes and patch labels."""
        y = np.full_like(self.y, UNKNOWN)
        tau = np.full_like(self.tau, UNKNOWN)
        return self._like(self.x, self.sizes, y, tau)

    def astype(self, dtype: DTypeLike) -> Self:
        """Return the same images in another precision, in which the patch model then computes.

        Parameters
        ----------
        dtype : {np.float32, np.float64}
            The precision of the patch features.
        """
        return self._like(self.x.astype(dtype), self.sizes, self.y, self.tau)

    def sum_by_image(self, values: Array) -> Array:
        """Add up the last axis of ``values``, from shape (..., n_patches) to (..., N)."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def split_by_image(self, values: Array) -> list[Array]:
        """Cut ``values`` of shape (n_patches, ...) into one array for each image."""
        return np.split(values, self._starts[1:])


def _join_patches(patches: Array | Sequence[ArrayLike]) -> tuple[Array, Array]:
    images = [np.asarray(image) for image in patches]
    if not images:
        raise ValueError("patches holds no images.")
    for n, image in enumerate(images):
        if image.ndim != 2 or not image.size:
            raise ValueError(
                f"Image {n} has patches of shape {image.shape}; each image needs an array of "
                "shape (n_patches, n_features) with at least one patch."
            )
        if image.shape[1] != images[0].shape[1]:
            raise ValueError(
                f"Image {n} has {image.shape[1]} features a patch, "
                f"but image 0 has {images[0].shape[1]}."
            )
        if image.dtype.kind not in "fiub":
            raise ValueError(f"The patches of image {n} are {image.dtype}, not real numbers.")
        if not np.isfinite(image).all():
            raise ValueError(f"The patches of image {n} hold NaN or infinity.")
    sizes = np.array([len(image) for image in images])
    # Column-major, because the Gaussians read one feature of many patches at a time.
    x = np.empty((sizes.sum(), images[0].shape[1]), order="F")
    return np.concatenate(images, out=x), sizes


def _join_labels(patch_labels: Array | Sequence[ArrayLike | None] | None, sizes: Array) -> Array:
    tau = np.full(sizes.sum(), UNKNOWN, dtype=np.int8)
    if patch_labels is None:
        return tau
    if len(patch_labels) != len(sizes):
        raise ValueError(
            f"patch_labels has {len(patch_labels)} items for {len(sizes)} images; "
            "give None for an image without patch labels."
        )
    views = np.split(tau, np.cumsum(sizes)[:-1])
    for n, (labels, view) in enumerate(zip(patch_labels, views, strict=True)):
        if labels is None:
            continue
        labels = np.asarray(labels)
        if labels.shape != view.shape:
            raise ValueError(
                f"Image {n} has {len(view)} patches but patch labels of shape {labels.shape}."
            )
        if not set(labels.tolist()) <= {UNKNOWN, BACKGROUND, OBJECT}:
            raise ValueError(
                f"The patch labels of image {n} must be 1 (object), 0 (background) or -1 (unknown)."
            )
        view[:] = labels
    return tau
