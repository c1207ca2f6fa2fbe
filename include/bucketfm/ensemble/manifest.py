"""model.json: the format number, and the size and checksum of every file that a score depends on."""

import json
import zlib
from typing import Any

from bucketfm.errors import BucketfmError
from bucketfm.storage import Location

FORMAT = 2
_NAME = "model.json"
_BLOCK = 1 << 22


def seal(folder: Location, settings: dict[str, Any]) -> None:
    """Write the manifest of a finished model folder."""
    names = sorted(path.removeprefix(folder.path).lstrip("/") for path in folder.fs.find(folder.path))
    content = {"format": FORMAT, "settings": settings, "files": {name: _digest(folder / name) for name in names}}
    (folder / _NAME).write_json(content | {"crc32": _checksum(content)})


def verify(folder: Location) -> dict[str, Any]:
    """Return the sealed settings, unless a file is missing or damaged."""
    try:
        content = (folder / _NAME).read_json()
    except (FileNotFoundError, NotADirectoryError):
        raise BucketfmError(
            f"{folder} is not a model: it has no {_NAME}. Give the folder that training wrote."
        ) from None
    except ValueError:
        raise _damaged(folder, _NAME) from None
    if content.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise BucketfmError(
            f"the model in {folder} has format {content['format']}, and this bucketfm reads up to {FORMAT}. "
            "Upgrade bucketfm."
        )
    if content.pop("crc32", None) != _checksum(content):
        raise _damaged(folder, _NAME)
    for name, digest in content["files"].items():
        if not (folder / name).exists() or _digest(folder / name) != digest:
            raise _damaged(folder, name)
    return content["settings"]


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def _digest(file: Location) -> dict[str, int]:
    size = crc = 0
    with file.fs.open(file.path, "rb") as stream:
        while block := stream.read(_BLOCK):
            size += len(block)
            crc = zlib.crc32(block, crc)
    return {"bytes": size, "crc32": crc}


def _damaged(folder: Location, name: str) -> BucketfmError:
    return BucketfmError(
        f"the model in {folder} is damaged: {name} is missing, truncated or changed. "
        "Restore it from a copy, roll back, or train again."
    )
