"""The figures of one image's regions, as a table."""

from pathlib import Path

from bayesbrush.io.export.results import AREA_COLUMNS
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.measure.survey import Survey


def write_region_table(path: Path, image_name: str, survey: Survey) -> None:
    """As a batch's `regions.csv`."""
    remark = [survey.sieve_remark] if survey.sieve_remark else []
    table: list[list[object]] = [["image", "region", *AREA_COLUMNS, "objects", *(["counted"] if remark else [])]]
    for place, (name, areas) in enumerate(survey.region_areas):
        objects = survey.objects_in_region(place)
        table += [[image_name, name, *area, objects.get(area.id), *remark] for area in areas]
    write_csv(path, table)
