"""Marks that choose the server behind the `store`, `proxy` and `bucket` fixtures."""

import pytest

USES_SEAWEEDFS = [pytest.mark.slow, pytest.mark.xdist_group("seaweedfs")]  # one group, so that one server starts
SEAWEEDFS = pytest.param("seaweedfs", marks=USES_SEAWEEDFS)

on_seaweedfs = pytest.mark.parametrize("store", [SEAWEEDFS], indirect=True)
on_both_stores = pytest.mark.parametrize("store", ["moto", SEAWEEDFS], indirect=True)
