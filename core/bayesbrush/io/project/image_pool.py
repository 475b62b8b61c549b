"""A project's images, opened when first needed. Only the last few used stay in memory."""

import copy
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map
from bayesbrush.data.image import Block, Image, Metadata, Plane
from bayesbrush.io.files import file_stamp
from bayesbrush.io.project.project_images import holds_image, open_for
from bayesbrush.project.document import Project, ProjectImage

_MOST_BYTES_HELD = 160 * 2**20
_MOST_FILES_HELD = 64


class PooledImage(Image):
    """Stands for an image whose pixels come and go. Its token and subsample stay, so its features stay cached."""

    def __init__(self, fetch: Callable[[], Image], describe: Callable[[Metadata], Metadata]) -> None:
        image = fetch()
        super().__init__(image.shape, image.dtype, describe(image.metadata))
        self.in_memory, self.has_pyramid, self.plane = image.in_memory, image.has_pyramid, image.plane
        self.probe, self.channels, self.stack = image.probe, image.channels, image.stack
        self.fingerprint = image.fingerprint
        self._fetch, self._describe = fetch, describe

    def at_plane(self, plane: Plane) -> Image:
        image = self._fetch().at_plane(plane)
        if self._describe(image.metadata).pixel_size == image.metadata.pixel_size:
            return image
        sized = copy.copy(image)  # the same pixels under the same token, with the project's pixel size
        sized.metadata, sized.stack = self._describe(image.metadata), image.stack
        return sized

    def read(self, box: Box, step: int = 1) -> Block:
        return self._fetch().read(box, step)

    def read_for_display(self, box: Box, step: int) -> Block:
        return self._fetch().read_for_display(box, step)


class ImagePool:
    """Images are known by content, since undo can bring back an id that another has had. Threads may share one."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[Path, object]] = {}  # by digest: where, and the file's stamp when it was checked
        self._stand_ins: dict[Hashable, Image] = {}
        self._held: OrderedDict[Hashable, Image] = OrderedDict()  # a stack is held once, for all its planes
        self._pinned: Hashable = None
        self._lock = threading.Lock()

    def look_for(self, entries: Sequence[ProjectImage]) -> None:
        """Check which of these are where the project says, with the content that was labelled."""

        def check(entry: ProjectImage) -> None:
            with suppress(OSError):
                stamp = file_stamp(entry.path)
                if holds_image(entry.path, entry):
                    self._found[entry.digest] = entry.path, stamp

        wanted = {(entry.digest, entry.path): entry for entry in entries if not self.has(entry)}
        list(parallel_map(check, list(wanted.values())))

    def admit(self, entry: ProjectImage, image: Image) -> None:
        """An image that was just read from its file."""
        if entry.embedded is None:
            self._found[entry.digest] = entry.path, file_stamp(entry.path)
            self._hold(entry.source, image)

    def has(self, entry: ProjectImage) -> bool:
        return entry.embedded is not None or entry.digest in self._found

    def ready(self, project: Project, entry: ProjectImage) -> Image | None:
        """The image, if it can be read without opening its file."""
        held = entry.embedded is not None or entry.source in self._held
        return self._stand_ins.get(_key(project, entry)) if held else None

    def load(self, project: Project, entry: ProjectImage) -> Image:
        """As `get`, but with its pixels brought back into memory."""
        image = self.get(project, entry)
        image.read(Box(0, 0, 1, 1))
        return image

    def pin(self, entry: ProjectImage) -> None:
        """Hold this one, whatever else is used."""
        self._pinned = entry.source

    def get(self, project: Project, entry: ProjectImage) -> Image:
        # Not the entry itself, or the stand-in would keep its labels alive.
        bare, channels = entry.unpainted, project.channels
        fallback = entry.pixel_size or project.usual_pixel_size

        def fetch() -> Image:
            image = bare.embedded or self._fetch(bare, lambda path: open_for(channels, path, bare.reading, bare.plane))
            return image.at_plane(bare.plane) if image.metadata.plane_axes else image

        def describe(metadata: Metadata) -> Metadata:
            stated = bare.reading.pixel_size if bare.embedded else metadata.pixel_size
            return replace(metadata, pixel_size=stated or fallback)

        key = _key(project, entry)
        if key not in self._stand_ins:
            self._stand_ins.setdefault(key, PooledImage(fetch, describe))
        return self._stand_ins[key]

    def _fetch(self, entry: ProjectImage, open_file: Callable[[Path], Image]) -> Image:
        with self._lock:
            if entry.source in self._held:
                self._held.move_to_end(entry.source)
                return self._held[entry.source]
            path, stamp = self._found.get(entry.digest, (entry.path, None))
            if not os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it never raises
                raise BayesBrushError(f"{path} does not exist.")
            if file_stamp(path) != stamp and not holds_image(path, entry):
                raise BayesBrushError(f"{path} is no longer the image that was labelled.")
            image = open_file(path)
            if image.shape[:2] != entry.size:
                raise BayesBrushError(f"{path} does not have the size that the project records.")
            self._hold_locked(entry.source, image)
            return image

    def _hold(self, source: Hashable, image: Image) -> None:
        with self._lock:
            self._hold_locked(source, image)

    def _hold_locked(self, source: Hashable, image: Image) -> None:
        self._held[source] = image
        for oldest in [key for key in self._held if key not in (source, self._pinned)]:
            if len(self._held) > _MOST_FILES_HELD or sum(map(_bytes_in, self._held.values())) > _MOST_BYTES_HELD:
                del self._held[oldest]


class ProjectImages(Mapping[int, Image]):
    """The images of one project that were found, by id. Looking one up opens it."""

    def __init__(self, project: Project, pool: ImagePool) -> None:
        self._project, self._pool = project, pool
        self._entries = {entry.id: entry for entry in project.images if pool.has(entry)}

    def __getitem__(self, image_id: int) -> Image:
        return self._pool.get(self._project, self._entries[image_id])

    def __contains__(self, image_id: object) -> bool:
        return image_id in self._entries

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _key(project: Project, entry: ProjectImage) -> Hashable:
    return entry.content, entry.pixel_size, project.usual_pixel_size


def _bytes_in(image: Image) -> int:
    return image.bounds.area * image.shape[2] * image.dtype.itemsize if image.in_memory else 0
