"""Running a job on this machine's cores."""

from collections.abc import Generator
from pathlib import Path

from bayesbrush._util.threads import parallel_map, part_of_progress
from bayesbrush.batch.job import Job, Outcome

Results = Generator[tuple[Path, Outcome], None, None]

_SHARED_ABOVE = 2**24  # bytes in the file


def is_large(source: Path) -> bool:
    """Small files get a core each. A large one is cut into tiles, which all the cores share."""
    return source.is_file() and source.stat().st_size > _SHARED_ABOVE


def run_locally(job: Job, stems: dict[Path, str]) -> Results:
    large = [source for source in stems if len(stems) == 1 or is_large(source)]
    small = [source for source in stems if source not in large]

    def quietly(source: Path) -> Outcome:
        with part_of_progress(0, 0):
            return job(source, stems[source])

    yield from zip(small, parallel_map(quietly, small), strict=True)
    for finished, source in enumerate(large, len(small)):
        with part_of_progress(finished / len(stems), 1 / len(stems)):
            outcome = job(source, stems[source])
        yield source, outcome
