"""What a run keeps of each file. These records are the study, and the maps and tables are only its outputs."""

import msgspec

from bayesbrush.batch.dependencies import Dependencies
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.reading import Reading
from bayesbrush.evaluation.review import Review
from bayesbrush.tables.records import Counted


class ImageResult(Counted, omit_defaults=True, kw_only=True):
    """A row of the summary."""

    map_file: str
    preview_file: str
    review: Review
    notes: tuple[str, ...] = ()
    objects: dict[int, int] = msgspec.field(default_factory=dict)
    object_files: list[str] = msgspec.field(default_factory=list)  # its parts of objects.csv
    frame_file: str = ""  # where a check's points may fall, unless that is everywhere
    frame_is_whole: bool = False  # whether that is `whole`, and not `inside`


class Outcome(msgspec.Struct, omit_defaults=True):
    images: list[ImageResult] = []
    size: tuple[int, int] = (0, 0)
    pixel_size: PixelSize | None = None
    georeference: Georeference | None = None
    channel_names: tuple[str, ...] = ()
    reading: Reading = Reading()
    series_name: str = ""  # such as a well's, if no other series of its file has the same
    dependencies: Dependencies | None = None
    notes: tuple[str, ...] = ()
    problem: str = ""
