"""Arrays in a zip, read without trusting any size that the file claims."""

import hashlib
import io
import zipfile
from typing import BinaryIO

import numpy as np

from bayesbrush._util.arrays import Array

MOST_BYTES = 4 * 2**30
_DEFLATE_AT_BEST = 1040


class ArchiveWriter:
    def __init__(self, file: BinaryIO) -> None:
        self.zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._bytes = 0

    def add(self, array: Array) -> str:
        """Store an array, and return its name."""
        self._bytes += array.nbytes
        if self._bytes > MOST_BYTES * 0.99:
            raise OSError("its samples pass the limit of 4 GiB")
        name = f"arrays/{len(self.zip.filelist)}.npy"
        with self.zip.open(name, "w", force_zip64=True) as member:
            np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
        return name


class ArchiveReader:
    def __init__(self, file: BinaryIO) -> None:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is cut short, damaged, or another kind of file")
        self._zip = zipfile.ZipFile(file)
        claimed = sum(member.file_size for member in self._zip.infolist())
        if claimed > min(MOST_BYTES, _DEFLATE_AT_BEST * file.seek(0, io.SEEK_END)):
            raise ValueError(f"it claims to hold {claimed:,} bytes, which is more than it can or may")
        if any(
            member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in self._zip.infolist()
        ):
            raise ValueError("it uses an unknown compression")
        self._added: dict[str, bytes] = {}

    def add(self, array: Array) -> str:
        """Name an array that is not in the file, such as one that a migration has converted."""
        name, buffer = f"added/{len(self._added)}", io.BytesIO()
        np.lib.format.write_array(buffer, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
        self._added[name] = buffer.getvalue()
        return name

    def read(self, name: str) -> bytes:
        with self._zip.open(name) as member:
            return member.read(self._zip.getinfo(name).file_size + 1)

    def array(self, name: str, shape: tuple[int | None, ...] | None, kinds: str = "f") -> Array:
        """An array of finite numbers. None in `shape` stands for any length."""
        data = self._added.get(name) or self.read(name)
        header = io.BytesIO(data)
        np.lib.format.read_magic(header)
        found, fortran, dtype = np.lib.format.read_array_header_1_0(header)
        wanted = found if shape is None else shape
        fits = len(found) == len(wanted) and all(want in (None, have) for want, have in zip(wanted, found, strict=True))
        if fortran or not fits or dtype.kind not in kinds:
            raise ValueError(f"{name} is not the array it should be")
        array = np.frombuffer(data, dtype, offset=header.tell()).reshape(found)
        if not np.isfinite(array).all():
            raise ValueError(f"{name} holds numbers that are not finite")
        return array.astype(dtype.newbyteorder("="))


class ArchiveDigest(ArchiveWriter):
    """Keeps nothing, and names each array by its content."""

    def __init__(self) -> None:
        pass

    def add(self, array: Array) -> str:
        return hashlib.sha256(repr((array.shape, array.dtype.str)).encode() + array.tobytes()).hexdigest()
