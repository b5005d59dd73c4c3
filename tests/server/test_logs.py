import asyncio
import json
import logging

from holdall import actors
from holdall.access import Caller
from holdall.server.logs import JsonFormatter


def test_a_line_from_another_thread_has_the_id_of_its_request(disk_store):
    def write_a_line():
        return json.loads(JsonFormatter().format(logging.makeLogRecord({"msg": "damaged"})))

    async def request(request_id):
        actors.current.set(Caller(request_id=request_id))
        return await disk_store.aio.executor.offload(write_a_line)

    assert [asyncio.run(request(name))["request_id"] for name in "AB"] == ["A", "B"]
    assert "request_id" not in write_a_line()
