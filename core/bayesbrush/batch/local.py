"""Running a job on this machine's cores."""

from collections.abc import Generator
from contextlib import closing

from bayesbrush._util.threads import parallel_map, part_of_progress
from bayesbrush.batch.job import Job
from bayesbrush.batch.outcome import Outcome
from bayesbrush.io.images.listing import Source

Results = Generator[tuple[Source, Outcome], None, None]

_SHARED_ABOVE = 2**24  # bytes in the file


def by_size(sources: list[Source]) -> tuple[list[Source], list[Source]]:
    """The small ones, which get a core each, and the large, whose tiles all the cores share."""
    large = {s for s in sources if s.path.is_dir() or (s.path.is_file() and s.path.stat().st_size > _SHARED_ABOVE)}
    return [source for source in sources if source not in large], [source for source in sources if source in large]


def run_locally(job: Job, stems: dict[Source, str]) -> Results:
    small, large = by_size(list(stems)) if len(stems) > 1 else ([], list(stems))

    def quietly(source: Source) -> Outcome:
        with part_of_progress(0, 0):
            return job(source, stems[source])

    with closing(parallel_map(quietly, small)) as outcomes:
        yield from zip(small, outcomes, strict=True)
    for finished, source in enumerate(large, len(small)):
        with part_of_progress(finished / len(stems), 1 / len(stems)):
            outcome = job(source, stems[source])
        yield source, outcome
