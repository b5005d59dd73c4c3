"""The tools over standard input and output, for a host that starts holdall itself."""

from holdall import actors
from holdall.access import Caller
from holdall.library.store import AsyncStore
from holdall.server.mcp.agent import Agent
from holdall.server.mcp.server import ToolServer
from holdall.service.local import local_caller


async def serve(store: AsyncStore, key_name: str | None, base_url: str) -> None:
    """Serve until the input ends, with the rights of the key named or else with all."""
    chosen = None if key_name is None else await store.access_keys.get(key_name)

    async def identify(_context: object) -> Agent:
        return Agent(store, await local_caller(store, chosen), base_url)

    await identify(None)
    if chosen is not None:
        actors.current.set(Caller(chosen))
    await ToolServer(identify).run_stdio_async()
