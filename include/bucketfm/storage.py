"""Folders on any fsspec file system, written so that a reader never meets half a file."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    import pyarrow.dataset as ds

fsspec.register_implementation("webhdfs", "bucketfm.hdfs.Hdfs", clobber=True)


@dataclass(frozen=True)
class Location:
    """A file or folder: a local path, or a URL that fsspec knows."""

    url: str

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.url.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.url

    @cached_property
    def _resolved(self) -> tuple[fsspec.AbstractFileSystem, str]:
        return fsspec.url_to_fs(self.url)

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        return self._resolved[0]

    @property
    def path(self) -> str:
        """The absolute path within the file system."""
        return self._resolved[1]

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def name(self) -> str:
        return self.url.rstrip("/").rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location((self.path if self.is_local else self.url).rstrip("/").rpartition("/")[0] or "/")

    def exists(self) -> bool:
        return self.fs.exists(self.path)

    def children(self) -> list[Location]:
        """What the folder holds, by name, without drafts. A missing folder holds nothing."""
        paths = self.fs.ls(self.path, detail=False) if self.exists() else []
        names = sorted(path.rstrip("/").rpartition("/")[2] for path in paths)
        return [self / name for name in names if not name.startswith(".")]

    def make_folder(self) -> None:
        self.fs.makedirs(self.path, exist_ok=True)

    def remove(self) -> None:
        if self.exists():
            self.fs.rm(self.path, recursive=True)

    @contextmanager
    def replacing(self) -> Iterator[Location]:
        """Yield a hidden draft beside this file or folder, and rename it into place if the block succeeds.

        A file is swapped in one step. A folder is briefly absent, but never partial.
        """
        self.parent.make_folder()
        draft = self.parent / f".{self.name}.{uuid.uuid4().hex[:12]}"
        try:
            yield draft
            if self.fs.isdir(self.path):
                self.remove()
            self.fs.mv(draft.path, self.path, recursive=True)
        finally:
            draft.remove()

    def read_bytes(self) -> bytes:
        return self.fs.cat_file(self.path)

    def write_bytes(self, content: bytes) -> None:
        with self.replacing() as draft:
            self.fs.pipe_file(draft.path, content)

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, value: Any) -> None:
        self.write_bytes(json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")

    def read_arrays(self) -> dict[str, np.ndarray]:
        import safetensors.numpy

        if self.is_local:
            return safetensors.numpy.load_file(self.path)
        return safetensors.numpy.load(self.read_bytes())

    def write_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        """Store C-contiguous arrays as safetensors."""
        import safetensors.numpy

        if not self.is_local:
            self.write_bytes(safetensors.numpy.save(arrays))
            return
        with self.replacing() as draft:
            # This spares two copies of the arrays, but makes a file that only its owner may read.
            Path(draft.path).touch()
            usual = Path(draft.path).stat().st_mode
            safetensors.numpy.save_file(arrays, draft.path)
            Path(draft.path).chmod(usual)

    def dataset(self) -> ds.Dataset:
        """The Parquet files below this folder, whatever an engine named them."""
        import pyarrow.dataset as ds

        return ds.dataset(self.path, format="parquet", filesystem=self.fs)

    def read_table(self) -> pa.Table:
        """One Parquet file. Not through `dataset`, whose import takes longer than scoring a small file."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        return pq.ParquetFile(pa.BufferReader(self.read_bytes())).read()

    def write_table(self, table: pa.Table, **options: Any) -> None:
        """`options` go to Arrow's Parquet writer."""
        import pyarrow.parquet as pq

        with self.replacing() as draft:
            pq.write_table(table, draft.path, filesystem=self.fs, **options)
