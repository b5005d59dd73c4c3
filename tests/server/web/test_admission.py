"""Who gives way when there is no room, on a clock that the test moves."""

import asyncio

import pytest

from holdall.errors import Busy
from holdall.limits import MIB
from holdall.server.web.admission import (
    DOCUMENT_ROOM,
    MOST_LAG,
    MOST_LEAD,
    PACE,
    Admission,
    Arrival,
)
from holdall.server.web.errors import HttpError


class Scene:
    def __init__(self, max_uploads):
        self.admission = Admission(max_uploads, idle_timeout=3600)
        self._now = 0
        asyncio.get_running_loop().time = lambda: self._now

    async def upload(self):
        sender = Sender(self.admission)
        self.admission.admit_upload(sender.body)
        await self.pass_time(0)
        return sender

    async def pass_time(self, seconds, *sent):
        """Each of `sent` is a sender and the bytes that it sends in a second."""
        for _ in range(seconds):
            self._now += 1
            for sender, size in sent:
                sender.messages.put_nowait(size)
            await self.pass_time(0)
        for _ in range(3):
            await asyncio.sleep(0)


class Sender:
    def __init__(self, admission):
        self.body, self.messages, self.received = Arrival(), asyncio.Queue(), 0
        self.task = asyncio.create_task(self._be_read(admission))

    async def wait_for_body(self):
        self.received += await self.messages.get()
        return True

    async def _be_read(self, admission):
        try:
            while True:
                await admission.wait_for_body(self.body, self)
        except HttpError as error:
            return error.status, str(error)


def test_only_the_slowest_upload_gives_way():
    async def play():
        scene = Scene(max_uploads=3)
        steady, slow, slowest = [await scene.upload() for _ in range(3)]
        with pytest.raises(Busy, match="3 uploads"):
            await scene.upload()
        await scene.pass_time(60, (steady, PACE), (slow, PACE // 2), (slowest, 1))

        await scene.upload()
        status, message = slowest.task.result()
        assert status == 503 and "max_uploads" in message and not slow.task.done()
        await scene.upload()
        with pytest.raises(Busy):
            await scene.upload()
        assert slow.task.done() and not steady.task.done()

    asyncio.run(play())


def test_a_quick_upload_outlasts_a_hiccup_but_no_long_halt():
    async def play():
        scene = Scene(max_uploads=1)
        quick = await scene.upload()
        await scene.pass_time(1, (quick, MIB))
        await scene.pass_time(MOST_LEAD + MOST_LAG)
        with pytest.raises(Busy):
            await scene.upload()
        await scene.pass_time(1)
        await scene.upload()
        assert quick.task.done()

    asyncio.run(play())


def test_an_upload_that_waits_for_the_server_keeps_its_place():
    async def play():
        scene = Scene(max_uploads=1)
        scene.admission.admit_upload(Arrival())
        await scene.pass_time(60)
        with pytest.raises(Busy):
            await scene.upload()

    asyncio.run(play())


def test_documents_share_their_room_and_small_ones_need_none():
    async def play():
        scene = Scene(max_uploads=1)
        hog = Sender(scene.admission)
        for size in (MIB, DOCUMENT_ROOM):
            scene.admission.admit_document(hog.body, size)
        await scene.pass_time(0)
        scene.admission.admit_document(Arrival(), 1000)
        with pytest.raises(Busy, match="64 MiB of XML and JSON"):
            scene.admission.admit_document(Arrival(), MIB)
        await scene.pass_time(MOST_LAG + 1)
        scene.admission.admit_document(Arrival(), DOCUMENT_ROOM)
        assert (await hog.task)[0] == 503

    asyncio.run(play())
