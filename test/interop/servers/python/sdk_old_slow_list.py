import sys

import anyio
from mcp.server.fastmcp import FastMCP


class SlowList(FastMCP):
    async def list_tools(self):
        print("listing", file=sys.stderr, flush=True)
        await anyio.sleep(0.5)
        return await super().list_tools()


server = SlowList("fixture", host="127.0.0.1", port=0)
server.add_tool(lambda: "hello", name="greet")
server.run("streamable-http")
