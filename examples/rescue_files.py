"""Gets the current files out of a store's directory, without holdall. See docs/format.md.

    pip install msgspec
    python rescue_files.py STORE OUTPUT

A key need not be a valid path, so files are numbered, and OUTPUT/index.jsonl gives their keys.
"""

import hashlib
import json
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from msgspec.msgpack import decode

store, output = (Path(argument).absolute() for argument in sys.argv[1:])
catalog = sqlite3.connect(f"{(store / 'catalog.db').as_uri()}?mode=ro", uri=True)
catalog.execute("BEGIN")


def all_records():
    """Row by row, past damaged pages, and not through the index, which may be the damaged part."""
    found, faults, number, given_up_at = {}, 0, 0, 100_000
    query = "SELECT rowid, key, value FROM records WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    while number < given_up_at:
        try:
            if (row := catalog.execute(query, (number,)).fetchone()) is None:
                break
            rowid, key, value = row
            found[key], number = value, max(rowid, number) + 1
            given_up_at = number + 100_000
        except sqlite3.DatabaseError:
            number, faults = number + 1, faults + 1
    return found, faults


def chunks(body, seal):
    row = catalog.execute("SELECT value FROM bulk WHERE key = ?", (body,)).fetchone()
    if row is None:
        return
    if seal is not None:
        yield row[0]
        return
    for name, *_ in decode(row[0]):
        if (path := blobs / name[:2] / name).exists():
            with path.open("rb") as blob:
                yield from iter(lambda: blob.read(1 << 20), b"")


def rescue(version, path):
    """Write one file, and tell whether it is whole."""
    with path.open("xb") as file, suppress(sqlite3.DatabaseError, ValueError):
        body, size, _etag, sha256, seal, *_ = decode(version)[3]
        digest = hashlib.sha256()
        for chunk in chunks(body, seal):
            file.write(chunk)
            digest.update(chunk)
        return file.tell() == size and sha256 in (None, digest.hexdigest())
    return False


records, faults = all_records()
blobs = Path(decode(records[b"Astore"])["blobs"] or store / "blobs")
buckets = {
    b"F" + decode(value)["id"] + b"c": key[1:].decode()
    for key, value in records.items()
    if key.startswith(b"B")
}
output.mkdir()
number = damaged = 0
with (output / "index.jsonl").open("w") as index:
    for place in sorted(place for place in records if place[:10] in buckets):
        number, name, key = number + 1, buckets[place[:10]], place[10:].decode(errors="replace")
        file = f"{number}-{quote(key.rpartition('/')[2], safe='')[-100:]}"
        whole = rescue(records[place], output / file)
        damaged += not whole
        print(json.dumps({"bucket": name, "key": key, "file": file, "whole": whole}), file=index)
print(f"{number} files, {damaged} of them damaged")
if faults:
    print("Part of the catalog cannot be read, so some files may be missing")
sys.exit(1 if damaged or faults else 0)
