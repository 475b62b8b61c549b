"""The `.bbrush` file: one zip of versioned JSON and arrays. docs/project-file.md describes it."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.files import atomic_write, move_aside, reading
from bayesbrush.io.project import migration
from bayesbrush.io.project.archive import ArchiveDigest, ArchiveReader, ArchiveWriter
from bayesbrush.io.project.restoring import restore_project
from bayesbrush.io.project.stored_document import FORMAT_VERSION, Document, Header
from bayesbrush.io.project.stored_features import restore_kept, store_kept
from bayesbrush.io.project.stored_model import restore_model, store_model
from bayesbrush.io.project.storing import store_project
from bayesbrush.model.model import Model
from bayesbrush.project.document import Project
from bayesbrush.project.training import SavedFit

SUFFIX = ".bbrush"
_DOCUMENT = "project.json"


class OpenedProject(NamedTuple):
    project: Project
    fit: SavedFit


def write_project(path: Path, project: Project, fit: SavedFit | None = None, saver: str = "") -> None:
    with atomic_write(path) as file:
        archive = ArchiveWriter(file)
        with archive.zip:
            document = store_project(project, archive, path.resolve().parent)
            document.saved_from = saver
            # A model of other classes would make the file unreadable. Without it, opening fits again.
            if fit and fit.model and _fits(project, fit):
                document.model, document.fitted_without = store_model(fit.model, archive), fit.without
            if fit and fit.kept:
                document.kept = store_kept(fit.kept, archive)
            archive.zip.writestr(_DOCUMENT, msgspec.json.format(msgspec.json.encode(document), indent=1))


def read_project(path: Path) -> OpenedProject:
    with reading(path, "a BayesBrush project"), path.open("rb") as file:
        archive = ArchiveReader(file)
        text = archive.read(_DOCUMENT)
        header = msgspec.json.decode(text, type=Header)
        if header.format_version > FORMAT_VERSION:
            raise BayesBrushError(
                f"{path.name} was saved by a newer version of BayesBrush (format {header.format_version}; "
                f"this one reads up to {FORMAT_VERSION}), so update BayesBrush to open it."
            )
        try:
            if is_old := header.format_version < FORMAT_VERSION:
                text, earliest = migration.migrated(text, archive)
            document = msgspec.json.decode(text, type=Document)
            project = restore_project(document, archive, path.resolve().parent)
            model = restore_model(document.model, archive) if document.model else None
            kept = restore_kept(document.kept, archive) if document.kept else None
            if is_old:
                project, model = migration.completed(project, model, earliest)
        except BayesBrushError as error:
            raise ValueError(str(error)) from error  # so that the sentence names the file
        fit = SavedFit(model, kept, document.fitted_without)
        if not _fits(project, fit):
            raise ValueError("its fitted classes are damaged")
        return OpenedProject(project, fit)


def model_digest(model: Model) -> str:
    """Equal exactly where two models would be saved alike."""
    return hashlib.sha256(msgspec.json.encode(store_model(model, ArchiveDigest()))).hexdigest()


def make_room(path: Path, saver: str) -> str:
    """Before a command or a script saves: move aside whatever is there, unless the same kind of program saved it.

    Returns a sentence if something was moved.
    """
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return ""
    return "" if saved_from(path) == saver else move_aside(path)


def saved_from(path: Path) -> str | None:
    """What kind of program saved a project. None if the file is no project."""
    with suppress(BayesBrushError), reading(path, "a BayesBrush project"), path.open("rb") as file:
        return msgspec.json.decode(ArchiveReader(file).read(_DOCUMENT), type=Header).saved_from
    return None


def _fits(project: Project, fit: SavedFit) -> bool:
    if fit.model is None:
        return True
    channel_count = len(project.channels.names) if project.channels else 0
    return fit.model.class_ids == project.sampled_ids and len(fit.model.space.pixel.channels.names) == channel_count
