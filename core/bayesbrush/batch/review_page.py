"""`review.html`: every result as a thumbnail, the least trustworthy first."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from bayesbrush._util.version import __version__
from bayesbrush.batch.study import Row, Study
from bayesbrush.io.files import write_text
from bayesbrush.project.document import Project

_MOST_EMBEDDED = 300  # the page can be mailed with these; the rest are read from the folder as they scroll into view


def write_review_page(
    path: Path, project: Project, study: Study, failures: Sequence[str], notes: Sequence[str]
) -> None:
    import jinja2

    def picture(row: Row) -> str:
        if row.rank <= _MOST_EMBEDDED and row.preview.is_file():
            return f"data:image/jpeg;base64,{base64.b64encode(row.preview.read_bytes()).decode()}"
        return _link(row.preview.relative_to(study.folder))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("review.html").render(
        version=__version__, project=project, study=study, failures=failures, notes=notes, picture=picture, link=_link
    )
    write_text(path, page)


def _link(path: Path | str) -> str:
    return "./" + quote(os.fsencode(Path(path).as_posix()))
