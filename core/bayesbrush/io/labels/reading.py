"""Reading labels made elsewhere, in any supported format. The content decides which it is."""

from pathlib import Path

from bayesbrush.data.image import Image
from bayesbrush.io.files import reading
from bayesbrush.io.labels.formats import OUTLINE_FORMATS, Format, format_of
from bayesbrush.io.labels.label_images import read_label_image
from bayesbrush.io.labels.labkit import read_labeling, read_tiff_labeling
from bayesbrush.project.imports import FoundLabels, LabelOptions

OUTLINE_SUFFIXES = (".geojson", ".json", ".shp", ".gpkg", ".roi", ".zip")
LABEL_SUFFIXES = (".labeling", ".ilp", *OUTLINE_SUFFIXES)  # beside those of images


def read_labels(
    path: Path, image: Image, options: LabelOptions | None = None, image_name: str = "", thin: bool = False
) -> FoundLabels:
    """The labels that a file holds for an image, or for each plane of its stack.

    Labels that name no plane go to the image's own. `image_name`, the name of the image's file, picks it from
    among the images of an ilastik project. With `thin`, polygons with more pixels than can be labelled give a
    lattice of them, which will do for training but not as known answers.
    """
    options = options or LabelOptions()
    kind = format_of(path)
    with reading(path, kind.value):
        if kind in OUTLINE_FORMATS:
            from bayesbrush.io.labels.outline_files import read_outlines
            from bayesbrush.io.labels.outline_labels import outline_labels

            return outline_labels(path, read_outlines(path, kind, image), image, options, thin)
        if kind is Format.ILASTIK:
            from bayesbrush.io.labels.ilastik import read_ilastik

            return read_ilastik(path, image, options, image_name)
        if kind is Format.LABKIT:
            return read_labeling(path, image, options)
        if kind is Format.LABKIT_TIFF:
            return read_tiff_labeling(path, image, options)
        return read_label_image(path, image, options)


def class_fields(path: Path, image: Image) -> dict[str, list[str]]:
    """The fields that could give the classes of a file's outlines, each with its values, the likeliest first.

    Where the format itself says which it is, there is only that one.
    """
    if (kind := format_of(path)) not in OUTLINE_FORMATS:
        return {}
    from bayesbrush.io.labels.fields import candidate_fields
    from bayesbrush.io.labels.outline_files import read_outlines

    with reading(path, kind.value):
        file = read_outlines(path, kind, image)
    fields = candidate_fields(file.outlines)
    return {file.class_field: fields[file.class_field]} if file.class_field and file.class_field in fields else fields
