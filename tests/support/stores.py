"""Marks that choose the server behind the `store`, `proxy` and `bucket` fixtures, and a check of what is left."""

import pytest

USES_SEAWEEDFS = [pytest.mark.slow, pytest.mark.xdist_group("seaweedfs")]  # one group, so that one server starts
SEAWEEDFS = pytest.param("seaweedfs", marks=USES_SEAWEEDFS)

on_seaweedfs = pytest.mark.parametrize("store", [SEAWEEDFS], indirect=True)
on_both_stores = pytest.mark.parametrize("store", ["moto", SEAWEEDFS], indirect=True)


def unreached(warehouse, bucket, name="t"):
    """The data and metadata files in a table's folder that its metadata does not reach, and any unfinished uploads."""
    table = warehouse.table(name)
    reached = {table.metadata_location, *(entry.metadata_file for entry in table.metadata.metadata_log)}
    for snapshot in table.snapshots():
        reached.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(table.io):
            reached.add(manifest.manifest_path)
            reached.update(entry.data_file.file_path for entry in manifest.fetch_manifest_entry(table.io))
    folder = f"{table.location()}/".removeprefix(f"{bucket.uri}/")
    present = {f"{bucket.uri}/{key}" for part in ("data/", "metadata/") for key in bucket.keys(folder + part)}
    assert reached <= present
    return sorted(present - reached) + bucket.unfinished_uploads()
