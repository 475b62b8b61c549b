import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.io.labels.reading import read_labels
from bayesbrush.io.tables.losses import load_loss, paste_loss
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import import_labels, import_table

SOUND = [
    b"R,G,B,class\n1,2,3,a\n4,5,6,b\n",
    b"1 2 3 1\n4 5 6 2\n",
    b"image,x,y,R,G,B,class id,class\np.png,1,1,0,0,0,1,a\n,,,4,5,6,2,b\n",
    b"a\tb\n1,2,3\t4,5,6\n7,8,9\t\n",
    b"#a\n1,2,3\n#b\n4,5,6\n",
    b";a;b\na;0;1,5\nb;1;0\nask;1;1\nReject;0,2;0,2\n",
    b"0\t1\n1\t0\n",
    b'{"interval":{"min":[0,0],"max":[2,1]},"labels":{"a":[[0,1]],"c":[[2,0]]},"colors":{"c":"#ff0000"}}',
]
PIECES = [b"", b"1e400", b"9" * 30, b"class", b"Reject", b"sep=", b"\xff\xfe", "²٣".encode()]
PIECES += [bytes([byte]) for byte in b"\0\n\r\t ,;\"#-.'=01a[]"]
DAMAGE = st.lists(st.tuples(st.integers(0, 100), st.integers(0, 12), st.sampled_from(PIECES)), max_size=4)
IMAGE = ArrayImage(np.zeros((2, 3, 3), np.uint8))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.sampled_from(SOUND), DAMAGE)
def test_damaged_tables_give_only_our_own_errors(tmp_path_factory, content, damage):
    for place, length, piece in damage:
        place %= len(content) + 1
        content = content[:place] + piece + content[place + length :]
    (path := tmp_path_factory.getbasetemp() / "damaged.labeling").write_bytes(content)
    project = edits.add_image(Project(), IMAGE, path.with_name("p.png"), "")
    project = edits.add_class(edits.add_class(project, "a"), "b")
    for attempt in (
        lambda: import_table(project, read_sample_table(path), {1: IMAGE}),
        lambda: import_labels(project, 1, IMAGE, read_labels(path, IMAGE).on({})),
        lambda: load_loss(project, path),
        lambda: paste_loss(project, content.decode(errors="replace"), 0, 0),
    ):
        with contextlib.suppress(BayesBrushError):
            result = attempt()
            assert np.isfinite(result.samples().values).all()
            assert set(result.samples().classes) <= set(result.class_ids) == set(result.loss.class_ids)
