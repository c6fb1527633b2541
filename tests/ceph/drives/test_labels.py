"""BlueStore's labels and their copies, on sparse files."""

import subprocess

import pytest

from moorage.ceph.remote.contents import not_blank, owner
from moorage.ceph.remote.wiping import GIB, MIB, Segment, erase, erasure, labels_in

UUID, SIZE = "aaaaaaaa-0000-0000-0000-000000000000", 1001 * GIB
COPIES = (GIB, 10 * GIB, 100 * GIB, 1000 * GIB)


@pytest.fixture
def labelled(tmp_path):
    def make(*offsets):
        with (tmp_path / "disk").open("wb") as file:
            file.truncate(SIZE)
            for offset in offsets:
                file.seek(offset)
                file.write(f"bluestore block device\n{UUID}\n".encode())
        return str(tmp_path / "disk")

    return make


@pytest.mark.parametrize("offset", COPIES)
def test_any_copy_stands_for_the_label(labelled, offset):
    path = labelled(offset)
    assert owner(path, SIZE) == UUID
    assert not_blank(path, SIZE) == f"it still has a label of the OSD {UUID}"


@pytest.mark.parametrize("offset", [MIB, MIB + 10 * GIB])
def test_the_label_of_a_volume_outlasts_its_group(labelled, offset):
    assert not_blank(labelled(offset), SIZE) == f"it still has a label of the OSD {UUID}"


def test_a_disk_that_has_a_new_use_is_no_longer_the_osds(labelled):
    path = labelled(*COPIES)
    subprocess.run(["/sbin/mkswap", path, "1024"], check=True, capture_output=True)
    assert owner(path, SIZE) == ""
    assert not_blank(path, SIZE) == "it holds swap"


def test_nor_is_one_that_starts_with_unknown_data(labelled):
    path = labelled(*COPIES)
    with open(path, "r+b") as file:
        file.write(b"someone's cipher text")
    assert owner(path, SIZE) == ""


def test_a_wipe_leaves_no_label(labelled):
    path = labelled(0, MIB, *COPIES, *(MIB + offset for offset in COPIES))
    erase(path)
    assert not_blank(path, SIZE) == ""


@pytest.mark.parametrize("size", [MIB, 4 * MIB, GIB, GIB + 4096, 11 * GIB])
def test_a_wipe_stays_within_the_device_and_takes_the_label_last(size):
    extents = erasure(size)
    assert max(start + length for start, length in extents) == size
    assert [start for start, _ in extents].index(0) == len(extents) - 1


def test_a_copy_is_found_in_whichever_stretch_of_a_volume_has_it():
    stretches = [Segment(50 * GIB, 2 * GIB), Segment(5 * MIB, 20 * GIB, within=2 * GIB)]
    assert labels_in(SIZE, stretches) == [(50 * GIB, MIB), (51 * GIB, 4096), (5 * MIB + 8 * GIB, 4096)]
