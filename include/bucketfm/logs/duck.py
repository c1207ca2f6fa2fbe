"""The one place that opens DuckDB."""

import glob
import tempfile
import uuid
from pathlib import Path

import duckdb
import joblib

from bucketfm.storage import Location

MEMORY_LIMIT = "3GB"
# How Parquet is written. Version 2 packs integers. A dictionary of more values costs more to build than it saves.
PARQUET = "FORMAT parquet, PARQUET_VERSION v2, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 4000, WRITE_BLOOM_FILTER false"
_SESSION = "SET TimeZone = 'UTC'; SET enable_progress_bar = false"


def connect(*locations: Location) -> duckdb.DuckDBPyConnection:
    """A connection that spills to disk past its memory limit, and can reach the file systems of `locations`."""
    connection = duckdb.connect(
        config={
            "threads": joblib.cpu_count(),
            "memory_limit": MEMORY_LIMIT,
            # DuckDB makes this folder when it first spills, and removes it on closing.
            "temp_directory": str(Path(tempfile.gettempdir(), f"bucketfm-{uuid.uuid4().hex}")),
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "python_enable_replacements": False,
        }
    )
    connection.execute(_SESSION)
    for filesystem in {location.fs for location in locations if not location.is_local}:
        connection.register_filesystem(filesystem)
    return connection


def for_thread(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Another connection, which shares this one's memory and file systems."""
    return connection.cursor().execute(_SESSION)


def address(file: Location) -> str:
    """What a DuckDB reader must be given to read this file and no other: it takes every path for a pattern."""
    return glob.escape(file.path if file.is_local else file.fs.unstrip_protocol(file.path))
