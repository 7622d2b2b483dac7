"""Search a knack server's skills over MCP: python search.py URL QUERY, with KNACK_TOKEN set."""

import asyncio
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent


async def main(url: str, query: str) -> None:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {os.environ['KNACK_TOKEN']}"}) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        result = await client.call_tool("search_skills", {"query": query})
        print(*(part.text for part in result.content if isinstance(part, TextContent)))


asyncio.run(main(*sys.argv[1:]))
