"""Fitting without the images, in any order of ids, and with a class too rare to test."""

import io
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from bayesbrush.data.image import ArrayImage
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.validation import cross_validate
from bayesbrush.io.project.archive import ArchiveReader, ArchiveWriter
from bayesbrush.io.project.stored_features import StoredKept, restore_kept, store_kept
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import fit_model, prepare
from bayesbrush.model.folds import image_folds, make_folds
from bayesbrush.model.settings import Settings
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.labels import Labels
from scenes import scene

SCENES = [scene(60, 90, noise=40, seed=seed) for seed in range(3)]
IMAGES = [ArrayImage(one.pixels) for one in SCENES]
# The first is labelled all over, so the classes are subsampled.
LABELS = [SCENES[0].truth, SCENES[1].labels, SCENES[2].truth * (np.arange(90) % 9 < 4)]
AUTO = Settings()


def prepared(ids=(1, 2, 3), absent=(), labels=LABELS, settings=AUTO, **more):
    parts = zip(ids, IMAGES, labels, strict=True)
    samples = Samples.joined([Labels.from_map(image, marks).samples(key, 90) for key, image, marks in parts])
    images = {key: image for key, image in zip(ids, IMAGES, strict=True) if key not in absent}
    return prepare(samples, IMAGES[0].channels, settings, images, FeatureStore(), **more)


def through_a_file(kept, change=lambda document: None):
    archive = ArchiveWriter(file := io.BytesIO())
    document = msgspec.json.decode(msgspec.json.encode(store_kept(kept, archive)))
    archive.zip.close()
    change(document)
    return restore_kept(msgspec.json.decode(msgspec.json.encode(document), type=StoredKept), ArchiveReader(file))


def results(training):
    tested = cross_validate(training, AUTO, make_folds(training.samples, 0), {}, FeatureStore())
    fitted = Predictor(fit_model(training, AUTO), IMAGES[1]).whole_posteriors()
    return [training.context.features, training.context.unlabelled, training.counts, fitted, tested.posteriors]


@pytest.fixture(scope="module")
def whole():
    return prepared()


@pytest.mark.parametrize("absent", [(1,), (1, 2, 3)])
def test_kept_features_stand_in_for_images_bit_for_bit(whole, absent):
    assert len(whole.samples) < whole.counts.sum()
    again = prepared(absent=absent, kept=through_a_file(whole.kept))
    assert (again.without_texture, again.note) == ((), "")
    np.testing.assert_equal(results(again), results(whole))


def test_the_values_of_image_ids_play_no_part(whole):
    other = prepared(ids=(40, 7, 19))
    np.testing.assert_equal(results(other), results(whole))
    np.testing.assert_array_equal(image_folds(other.samples).numbers, image_folds(whole.samples).numbers)


def test_after_an_edit_an_absent_image_gives_the_kept_samples_that_are_still_labelled(whole):
    labels = [LABELS[0] * (np.arange(60) < 30)[:, None], *LABELS[1:]]
    edited = prepared(absent=(1,), labels=labels, settings=Settings(seed=5), kept=whole.kept)
    assert edited.context.known.all()
    assert edited.samples.y[edited.samples.image_ids == 1].max() < 30
    present = prepared(labels=labels, settings=Settings(seed=5), like=fit_model(whole, AUTO)).kept.images[1]
    rows = present.find(edited.kept.images[1].x, edited.kept.images[1].y)
    np.testing.assert_array_equal(edited.kept.images[1].features[rows >= 0], present.features[rows[rows >= 0]])


def test_images_whose_texture_cannot_be_had_are_named(whole):
    assert prepared(absent=(2,)).without_texture == (2,)
    assert prepared(absent=(2,), kept=whole.kept, settings=Settings(colour_space="lab")).without_texture == (2,)
    nothing = prepared(absent=(1, 2, 3), kept=replace(whole.kept, images={}))
    assert (nothing.without_texture, nothing.kept) == ((1, 2, 3), None)
    assert prepared(absent=(2,), settings=Settings(model="naive")).without_texture == ()


def test_a_held_out_image_lends_no_unlabelled_pixels(whole):
    rest = whole.without_images([2], keeping=False)
    assert set(rest.samples.image_ids) == set(rest.context.unlabelled_image_ids) == set(rest.painted) == {1, 3}
    assert len(rest.context.unlabelled) == len(rest.context.unlabelled_image_ids) < len(whole.context.unlabelled)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document["texture"]["features"].append("later"), "newer release"),
        (lambda document: document["space"].update(standardised=False), "damaged"),
        (lambda document: document["images"]["1"].update(x=document["images"]["2"]["x"]), "not the array"),
    ],
)
def test_kept_features_that_do_not_agree_are_refused(whole, change, message):
    with pytest.raises(ValueError, match=message):
        through_a_file(whole.kept, change)


@pytest.mark.parametrize("split", [image_folds, lambda samples: make_folds(samples, 0)])
def test_a_rare_class_stays_in_training_and_the_others_are_tested(split):
    labels = [marks.copy() for marks in LABELS]
    labels[1][0, 0] = 9
    training = prepared(labels=labels)
    folds = split(training.samples)
    assert folds.untested == (9,)
    np.testing.assert_array_equal(folds.numbers == -1, training.samples.class_ids == 9)
    tested = cross_validate(training, AUTO, folds, {}, FeatureStore())
    assert (tested.samples.classes, tested.outcome_ids) == ((1, 3, 7), (1, 3, 7, 9))
    assert np.mean(np.array(tested.outcome_ids)[tested.posteriors.argmax(axis=0)] == tested.samples.class_ids) > 0.8
