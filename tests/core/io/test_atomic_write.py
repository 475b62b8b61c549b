import errno
import hashlib
import os

import pytest

from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush.io.files import atomic_write, file_digest, write_text


@pytest.fixture
def path(tmp_path):
    (old := tmp_path / "地图 [1].csv").write_text("old")
    return old


def test_the_old_file_stands_until_the_new_one_is_complete(path):
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"
    assert (path.read_text(), list(path.parent.iterdir())) == ("new", [path])


def test_a_full_disk_leaves_the_old_file_and_no_partial_one(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BayesBrushError, match="No space left"):
        write_text(path, "new")
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.parametrize("interruption", [Cancelled, KeyboardInterrupt])
def test_an_interruption_leaves_the_old_file_and_no_partial_one(path, interruption):
    with pytest.raises(interruption), atomic_write(path):
        raise interruption
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_place_that_cannot_hold_a_file_is_named(path):
    with pytest.raises(BayesBrushError, match=r"inner\.csv could not be written"):
        write_text(path / "inner.csv", "new")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
def test_a_link_and_the_file_mode_survive(path):
    path.chmod(0o640)
    (link := path.with_name("link.csv")).symlink_to(path)
    write_text(link, "new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_read_only_file_is_not_replaced(path):
    path.chmod(0o444)
    with pytest.raises(BayesBrushError, match="read-only"):
        write_text(path, "new")
    assert path.read_text() == "old"


def test_the_digest_is_of_the_content(path):
    assert file_digest(path) == hashlib.sha256(b"old").hexdigest()
