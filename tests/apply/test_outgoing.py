"""A batch is encoded piece by piece, as the pipe to its host takes it."""

import os
import random
import tracemalloc

import msgspec
import pytest

from moorage.hosts.outgoing import Outgoing, json_line


@pytest.mark.parametrize("size", [0, 1, 48 << 10, (48 << 10) + 1, 200_000])
def test_the_pieces_are_the_json_of_the_whole(size):
    text = ('é"\\\n\0😀x' * size)[:size]
    value = {"calls": [{"text": text, 7: [random.Random(size).randbytes(size), None, {}, []]}, ("a", text)], 'k"': 1.5}
    assert b"".join(json_line(value)) == msgspec.json.encode(value) + b"\n"


def test_a_large_batch_is_never_copied(tmp_path):
    batch = {"calls": [{"content": "x" * 3_000_000}, {"bytes": bytes(3_000_000)}]}
    outgoing = Outgoing()
    tracemalloc.start()
    try:
        outgoing.add(json_line(batch))
        with (tmp_path / "sent").open("wb") as file:
            while outgoing:
                outgoing.write_to(file.fileno())
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
    assert (tmp_path / "sent").read_bytes() == msgspec.json.encode(batch) + b"\n"


def test_what_nobody_reads_is_dropped():
    reading, writing = os.pipe()
    os.close(reading)
    outgoing = Outgoing()
    outgoing.add(json_line("x" * 200_000))
    assert outgoing
    outgoing.write_to(writing)
    os.close(writing)
    assert not outgoing
