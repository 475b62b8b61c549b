import pytest

from pictures import save, stripes, strokes


@pytest.fixture
def photo(tmp_path):
    return save(tmp_path / "photo.png", stripes(noise=40)[0])


@pytest.fixture
def labels(tmp_path):
    return save(tmp_path / "labels.png", strokes(stripes()[1]))


@pytest.fixture
def trained(cli, tmp_path, photo, labels):
    assert cli("train", photo, "--labels", labels, "-o", tmp_path / "p.bbrush")[0] == 0
    return tmp_path / "p.bbrush"


@pytest.fixture
def painter(user, photo, labels):
    """A user with three classes painted on an open image."""
    user.open(photo)
    user.command("Labels…", labels, lambda form: None)
    return user
