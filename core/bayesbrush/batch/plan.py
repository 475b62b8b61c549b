"""What a run would change in a folder of results. A study is current when that is nothing."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bayesbrush._util.threads import checkpoint
from bayesbrush.batch.dependencies import Present
from bayesbrush.batch.folder import ResultsFolder
from bayesbrush.batch.journal import Key, Record
from bayesbrush.io.files import content_digest
from bayesbrush.io.images.listing import Source

OTHER_MODEL, OTHER_CHOICES, CHANGED, GONE = (
    "came from another model",
    "were measured with other choices of objects or pieces",
    "are of files or marks that have changed since",
    "are of files that are gone",
)


@dataclass
class Plan:
    has_tables: bool
    done: list[Source] = field(default_factory=list)
    waiting: list[Source] = field(default_factory=list)
    outdated: list[Key] = field(default_factory=list)  # those of `waiting` whose earlier maps are no longer true
    dropped: dict[Key, str] = field(default_factory=dict)  # results of other runs that must leave the study, and why
    absent: list[Key] = field(default_factory=list)  # results of other runs that stay, though their files are not found

    def changes_anything(self, failing: Collection[Source] = ()) -> bool:
        """`failing` are files that would only fail again."""
        return bool(not self.has_tables or self.dropped or self.outdated or set(self.waiting) - set(failing))


def make_plan(present: Present, folder: ResultsFolder, sources: Sequence[Source], searched: Sequence[Path]) -> Plan:
    """`sources` and the folders that were `searched` for them have absolute paths."""
    plan, records = (
        Plan(folder.has_tables()),
        {key: record for key, record in folder.journal.records.items() if record.model},
    )
    for source in sources:
        checkpoint()
        record = records.pop((source.path, source.series), None)
        earlier = record.dependencies if record else None
        now = present.like(source, earlier) if earlier else None
        if record and earlier and now == earlier and folder.has_outputs(record):
            plan.done.append(source)
            continue
        plan.waiting.append(source)
        if record and not (earlier and now and now.same_map(earlier)):
            plan.outdated.append((source.path, source.series))

    missing = {key for key in records if not os.path.lexists(key[0])}
    # A file that was renamed or moved must not count under both its names.
    arrivals = {content_digest(source.path) for source in (*plan.waiting, *plan.done)} if missing else set()
    for key, record in records.items():
        checkpoint()
        if reason := _why_dropped(present, key, record, key in missing):
            plan.dropped[key] = reason
        elif key in missing:
            moved = record.dependencies and record.dependencies.files.get(key[0].name) in arrivals
            if moved or any(key[0].is_relative_to(place) for place in searched):
                plan.dropped[key] = GONE
            else:
                plan.absent.append(key)
    return plan


def _why_dropped(present: Present, key: Key, record: Record, is_missing: bool) -> str:
    """Why the result of a file that is not in this run can no longer stand beside the run's."""
    earlier, shared = record.dependencies, present.shared
    if earlier is None or earlier.model != shared["model"]:
        return OTHER_MODEL
    if earlier.measuring != shared["measuring"]:
        return OTHER_CHOICES
    if is_missing:
        return ""
    now = present.like(Source(*key), earlier, own_options=False)
    return "" if now.same_map(earlier) and now.marks == earlier.marks else CHANGED
