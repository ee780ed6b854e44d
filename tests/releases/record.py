"""Record a pickle of every estimator, with its answers: ``python tests/releases/record.py FOLDER``.

Run it with the release on the path, and name the folder after its version.
"""

import json
import lzma
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

import hybrid
from hybrid.models import GaussianModel

METHODS = ["predict", "predict_proba", "score_samples", "predict_patch_proba", "segment"]
METHODS += ["transform"]


def table_cases():
    table, y = load_wine(return_X_y=True, as_frame=True)
    table = table.iloc[:, :5]
    few = np.where(np.arange(len(y)) % 12 == 0, np.array(["a", "b", "c"])[y], "")
    x = table.to_numpy()
    for family, alpha in [("tied", 0.4), ("full", 0), ("diag", 1), ("spherical", 0.5)]:
        classifier = hybrid.HybridClassifier(covariance_type=family, alpha=alpha, n_components=2)
        yield family, classifier, (x, few), x[::9]
    yield "own", hybrid.HybridModelClassifier(GaussianModel), (x / x.std(axis=0), few), x[::9] / 2

    days = pd.Timestamp("2020") + pd.to_timedelta(30 * y + np.arange(len(y)) % 50, "D")
    mixed = table.mask(np.random.default_rng(0).random(table.shape) < 0.1).assign(
        colour=np.array(["red", "white", "rosé"])[(y + (x[:, 0] > 13.5)) % 3],
        dry=x[:, 1] > 2,
        bottled=days.dt.strftime("%Y-%m-%d"),
    )
    kernel = hybrid.HybridClassifier(scale="ranks", kernel=True, n_axes=6, temperature=2.0)
    yield "kernel", kernel, (mixed[::3], few[::3]), mixed[::9]
    yield "search", hybrid.HybridClassifierCV(), (mixed[::3], few[::3]), mixed[::9]
    one_each = np.where(np.arange(len(y)) % 72 == 0, y, -1)
    yield "no_search", hybrid.HybridClassifierCV(), (x, one_each), x[::9]


def text_cases():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    words = np.array([f"{a}{b}" for a in "bcdfg" for b in ("at", "et", "it", "ot", "ut", "ay")])
    counts = rng.poisson(np.where(np.arange(30) % 3 == y[:, None], 0.6, 0.2))
    texts, few = [" ".join(np.repeat(words, row)) for row in counts], np.r_[y[:18], [-1] * 72]
    yield "text", hybrid.HybridTextClassifier(), (texts, few), [*texts[::9], "unheard of"]
    yield "counts", hybrid.HybridTextClassifier(alpha=0.75), (counts, few), counts[::9]


def embedding_cases():
    rng, y = np.random.default_rng(0), np.arange(160) % 4
    x = np.eye(8)[y] + 0.3 * rng.normal(size=(160, 8))
    few = np.where((np.arange(120) < 32) & (y[:120] < 3), y[:120], -1)  # one class has no label
    yield "embeddings", hybrid.HybridEmbeddingClassifier(), (x[:120], few), x[120:]


def image_cases():
    rng, y = np.random.default_rng(0), [0, 1, 0, 1, -1, -1]
    patches = rng.normal(size=(6, 20, 2)) + np.arange(6)[:, None, None] % 2 / 4
    yield "patches", hybrid.HybridPatchClassifier(), (patches, y), patches[::-1] * 0.9
    images = rng.integers(120, size=(8, 20, 30, 3), dtype="u1")
    images[::2, 5:15, 8:22, 0] += 130
    images[1::2, 5:15, 8:22, 2] += 130
    mask = np.pad(np.ones((10, 14), bool), [(5, 5), (8, 8)])
    for preset in "paper", "tuned":  # between them they hold both transformers
        arguments = images[:6], y, [mask, mask, None, None, None, None]
        yield preset, hybrid.HybridImageClassifier(preset=preset), arguments, images[6:]


def cases():
    """Name, estimator, arguments of fit, and what to predict."""
    return [*table_cases(), *text_cases(), *embedding_cases(), *image_cases()]


def outputs(estimator, query):
    """What each method returns, and what the transformer inside does, as flat arrays."""
    results = {m: getattr(estimator, m)(query) for m in METHODS if hasattr(estimator, m)}
    if hasattr(estimator, "features_"):
        results["features"] = estimator.features_.transform(query)
    if hasattr(estimator, "top_words"):
        results["top_words"] = estimator.top_words(3).values()
    return {name: np.concatenate([*map(np.ravel, parts)]) for name, parts in results.items()}


def fitted_attributes(estimator, prefix=""):
    for name, value in vars(estimator).items():
        if name.endswith("_") and not name.startswith("_"):
            yield prefix + name
            if hasattr(value, "get_params") and type(value).__module__.startswith("hybrid"):
                yield from fitted_attributes(value, f"{prefix}{name}.")


def public_classes():
    """Where pickle looks for each class that a user's own object may hold."""
    modules = hybrid, hybrid.models, hybrid.objectives, hybrid.training, hybrid.vision
    items = (getattr(module, name) for module in modules for name in module.__all__)
    return sorted({f"{i.__module__}:{i.__name__}\n" for i in items if isinstance(i, type)})


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    (folder / "classes.txt").write_text("".join(public_classes()))
    for name, estimator, arguments, query in cases():
        estimator.set_params(random_state=0).fit(*arguments)
        is_frame = isinstance(query, pd.DataFrame)  # kept as JSON, which outlives pandas' pickles
        stored = {
            "estimator": pickle.dumps(estimator),
            "query": json.dumps(query.to_dict("list")) if is_frame else np.asarray(query),
            "outputs": outputs(estimator, query),
            "attributes": list(fitted_attributes(estimator)),
        }
        (folder / f"{name}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(stored)))
