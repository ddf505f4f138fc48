"""mcp_client.py MODE CALLS: makes calls to `kibitzer mcp` with the official SDK, and prints what came of them."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def main(mode: Any, calls: list[tuple[str, dict[str, Any]]]) -> None:
    async with Client(StdioServerParameters(command="kibitzer", args=["mcp"]), mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await client.call_tool(name, arguments) for name, arguments in calls]
        replies = [[result.is_error, result.content[0].text] for result in results]
        print(json.dumps({"revision": client.protocol_version, "tools": tools, "replies": replies}))


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
