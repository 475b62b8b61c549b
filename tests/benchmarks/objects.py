"""Counting nuclei from strokes alone, beside a forest and Otsu's threshold, each followed by a plain watershed."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from skimage.filters import threshold_otsu
from skimage.morphology import h_maxima
from skimage.segmentation import watershed
from sklearn.ensemble import RandomForestClassifier

import bayesbrush as bb
from bayesbrush.measure.objects.segmentation import segment
from bayesbrush.measure.objects.table import Objects
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.objects import ObjectSettings

BACKGROUND, NUCLEUS = 1, 2
SMALLEST = 10  # pixels; the peers have no rule for specks, so their smaller objects are dropped for them


def scores(found, truth, smallest):
    """F1 of the objects that match at an IoU over 0.5, and the relative error of their count."""
    sizes, true_sizes = np.bincount(found.ravel()), np.bincount(truth.ravel())
    both = (found > 0) & (truth > 0) & (sizes >= smallest)[found]
    (ours, theirs), shared = np.unique([found[both], truth[both]], axis=1, return_counts=True)
    matched = (shared / (sizes[ours] + true_sizes[theirs] - shared) > 0.5).sum()
    count, true_count = (sizes[1:] >= smallest).sum(), np.count_nonzero(true_sizes[1:])
    return 2 * matched / (count + true_count), abs(count - true_count) / true_count


def our_split(image, mask):
    class_map = ClassMap.of(np.where(mask, NUCLEUS, BACKGROUND), np.ones(mask.shape))
    settings = ObjectSettings(class_ids=(NUCLEUS,))
    return Objects(segment([class_map], [image], settings), settings).read(image.bounds).astype(np.int64)


def plain_watershed(mask):
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    markers = ndimage.label(h_maxima(distance, 0.25) & mask, np.ones((3, 3)))[0]
    return watershed(-distance, markers, mask=mask, connectivity=2)


def forest_mask(pixels, strokes):
    features = multiscale_basic_features(pixels, channel_axis=-1)
    forest = RandomForestClassifier(100, random_state=0).fit(features[strokes > 0], strokes[strokes > 0])
    return forest.predict(features.reshape(-1, features.shape[2])).reshape(strokes.shape) == NUCLEUS


def otsu_mask(pixels, strokes):
    """The strokes say only which side of the threshold the nuclei are on."""
    grey = ndimage.gaussian_filter(pixels.mean(axis=2), 1)
    bright = grey[strokes == NUCLEUS].mean() > grey[strokes == BACKGROUND].mean()
    return (grey > threshold_otsu(grey)) == bright


def methods(path, strokes, truth, with_peers):
    project = bb.Project()
    project.add_image(path, strokes)
    project.set_measurements(objects=[NUCLEUS])
    survey = project._analysis.survey_objects(project._analysis.project.images[0])
    image = survey.image
    mask, pixels = survey.class_map.read(image.bounds) == NUCLEUS, np.asarray(image)
    yield "BayesBrush", survey.objects.read(image.bounds).astype(np.int64)
    if with_peers:
        yield "Its map, with a plain watershed", plain_watershed(mask)
        yield "Its map, not split", ndimage.label(mask, np.ones((3, 3)))[0]
        yield "A forest, with the watershed", plain_watershed(forest_mask(pixels, strokes))
        yield "Otsu's threshold, with the watershed", plain_watershed(otsu_mask(pixels, strokes))
        yield "The true mask, split by BayesBrush", our_split(image, truth > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds CASE/image.png, scribbles.png and objects.png")
    parser.add_argument("--alone", action="store_true", help="leave out the other methods, and show each case")
    options, results = parser.parse_args(), defaultdict(list)
    for path in sorted(options.folder.glob("*/image.png")):
        strokes, truth = (np.array(PIL.Image.open(path.with_name(f"{n}.png"))) for n in ("scribbles", "objects"))
        for method, found in methods(path, strokes, truth, not options.alone):
            results[method].append(scores(found, truth, 1 if method.endswith("BayesBrush") else SMALLEST))
            if options.alone:
                print("{}: F1 {:.3f}, count error {:.1%}".format(path.parent.name, *results[method][-1]))
    print("\n| Method | F1 | Mean count error |\n|---|---|---|")
    for method, figures in results.items():
        print("| {} | {:.3f} | {:.1%} |".format(method, *np.mean(figures, axis=0)))
