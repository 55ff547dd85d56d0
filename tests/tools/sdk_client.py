"""Uses `BINARY mcp` through the official SDK, connecting in MODE, and prints what it got."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(binary: str, mode: str) -> None:
    steps: list[str | None] = []

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        steps.append(message)

    server = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        listed = await client.list_tools()
        plan = await client.call_tool("plan")
        review = await client.call_tool("review", progress_callback=on_progress)
        wrong = await client.call_tool("review", {"base": "no-such-branch"})
    seen = {
        "tools": [tool.name for tool in listed.tools],
        "plan": plan.structured_content,
        "review": review.structured_content,
        "steps": steps,
        "errors": [result.is_error for result in (plan, review, wrong)],
    }
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2]))
