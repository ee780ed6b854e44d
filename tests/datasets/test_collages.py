import numpy as np
import pooch
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.linear_model import LogisticRegression

from hybrid import TextonFeatures
from hybrid.datasets import _synthetic, make_collages
from hybrid.vision import image_histograms


def test_pictures_need_no_download(monkeypatch):
    monkeypatch.setattr(pooch.Pooch, "fetch", lambda *_, **__: pytest.fail("tried to download"))
    _synthetic._picture.cache_clear()
    collages = make_collages(n_train=1, n_test=1, n_masked=1)
    assert len(set(collages.train_y)) == 8


def test_masks_are_exact_and_blobs_stay_inside_their_photographs(monkeypatch):
    def flat(name, box):
        size = (512, 512) if box is None else (box[2] - box[0], box[3] - box[1])
        return Image.new("RGB", size, "blue" if box is None else "red")

    monkeypatch.setattr(_synthetic, "_picture", flat)
    collages = make_collages(n_train=1, n_test=10, n_masked=0)
    for image, mask in zip(collages.test_images, collages.test_masks, strict=True):
        assert_array_equal(image[..., 0] > 0, mask)
        assert_array_equal(image[..., 2] > 0, 1 - mask)


def test_seed_alone_fixes_the_images():
    first = make_collages(n_train=2, n_test=1, n_masked=1)
    more = make_collages(n_train=3, n_test=1, n_masked=0, n_class_only=50)
    other = make_collages(n_train=2, n_test=1, n_masked=1, random_state=1)
    assert_array_equal(first.test_images, more.test_images)
    assert_array_equal(first.train_images[:2], more.train_images[:2])
    assert_array_equal(more.train_y, more.train_true_y)
    assert len({image.tobytes() for image in first.train_images + first.test_images}) == 24
    assert (first.train_images[0] != other.train_images[0]).mean() > 0.9
    assert [mask is not None for mask in first.train_masks] == list(first.train_y != "")


def test_the_task_is_neither_hopeless_nor_easy():
    collages = make_collages(n_train=5, n_test=10)
    features = TextonFeatures(random_state=0).fit(collages.train_images)
    train, test = (
        image_histograms(features.texton_maps(images), 100) ** 0.5
        for images in (collages.train_images, collages.test_images)
    )
    accuracy = (
        LogisticRegression(C=100, max_iter=1000)
        .fit(train, collages.train_y)
        .score(test, collages.test_y)
    )
    assert 0.4 < accuracy < 0.85


def test_a_generator_seeds_the_collages_and_moves_on():
    rng = np.random.default_rng(0)
    first, second, again = (
        make_collages(n_train=1, n_test=0, n_masked=1, random_state=seed).train_images
        for seed in (rng, rng, np.random.default_rng(0))
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, second)


def test_more_masks_than_images():
    with pytest.raises(ValueError, match="n_masked == 5, must be <= 2"):
        make_collages(n_train=2)
