"""`bayesbrush demo`."""

from bayesbrush.batch.folder import ResultsFolder
from bayesbrush.batch.options import Options
from bayesbrush.batch.run import run_batch
from bayesbrush.io.export.results import write_labels
from bayesbrush.io.files import atomic_write, file_digest, move_aside
from bayesbrush.io.project.project_file import make_room
from bayesbrush.io.tables.losses import write_loss
from bayesbrush.io.tables.samples import write_samples
from bayesbrush.project import edits
from bayesbrush_app.cli import common
from bayesbrush_app.cli.classify import finish
from bayesbrush_app.examples import example


def demo(output: common.Folder) -> None:
    """Write the sample project with its inputs, class map, areas and report. It needs no display."""
    from bayesbrush_app.report.build import write_report

    analysis, copy = example("tissue"), output / "tissue.png"
    (entry,) = analysis.project.images
    if copy.exists() and file_digest(copy) != entry.digest:
        common.warn(move_aside(copy))
    if not copy.exists():
        with atomic_write(copy) as file:
            file.write(entry.path.read_bytes())
    analysis = analysis.edited(lambda project: edits.relink(project, {entry.digest: copy.absolute()}))
    common.warn(make_room(output / "tissue.bbrush", "demo"))
    analysis.save(output / "tissue.bbrush", "demo")
    folder = ResultsFolder(output)
    with folder.writing("demo") as staging:
        write_labels(staging / "tissue_labels.png", analysis.project, analysis.image(entry), entry.labels)
        write_samples(staging / "tissue_samples.csv", analysis.project)
        write_loss(staging / "tissue_loss.csv", analysis.project)
        write_report(staging / "tissue_report.html", "tissue", analysis)
    common.warn(*folder.notes)
    finish(run_batch(analysis, [copy], output, Options()))
    print(f"The project, its inputs and its results are in {output}.")
