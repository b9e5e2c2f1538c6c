"""Deliveries to several hosts take turns."""

import io
import random
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from kubehatch.transport import Step, Unreachable, upload

CONTENT = random.Random(1).randbytes(3 * 2**20)


@pytest.fixture
def send(tmp_path):
    """Sends a file of several turns to a host that takes it in with `receive`."""
    (file := tmp_path / "kubelet").write_bytes(CONTENT)

    def send(receive):
        host = SimpleNamespace(feed=lambda _step, _command, chunks: receive(chunks))
        upload.over_ssh(host, Step("prepare"), {"kubelet": file})

    return send


def test_a_host_that_stalls_in_its_turn_does_not_stop_another(send):
    stalled, resumed, received = threading.Event(), threading.Event(), io.BytesIO()

    def stall(chunks):
        next(chunks)
        stalled.set()
        resumed.wait()

    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(send, stall)
            assert stalled.wait(10)
            pool.submit(send, received.writelines).result(10)
        finally:
            resumed.set()
    received.seek(0)
    with tarfile.open(fileobj=received) as archive:
        assert archive.extractfile("kubelet").read() == CONTENT


def test_a_host_that_dies_in_its_turn_gives_it_up(send):
    def die(chunks):
        next(chunks)
        assert upload._turn.locked()
        raise Unreachable("compute-01", "prepare", "the connection broke")

    # The failure is kept, as a report keeps it, and with it the frames of the sending.
    with pytest.raises(Unreachable) as failure:
        send(die)
    assert failure.tb and not upload._turn.locked()
