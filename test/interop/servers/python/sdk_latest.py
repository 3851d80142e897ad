from typing import Annotated

from features import Name, add_features, http_options, transport
from mcp.server.mcpserver import Context, Elicit, Image, MCPServer, Resolve

server = MCPServer("fixture")
add_features(server, Context, Image)


def question() -> Elicit[Name]:
    return Elicit("Who is there?", Name)


@server.tool()
def ask(answer: Annotated[Name, Resolve(question)]) -> str:
    return f"Hello, {answer.name}"


@server.tool()
async def ask_midway(ctx: Context) -> str:
    answer = await ctx.elicit("Who is there?", Name)
    return f"Hello, {answer.data.name}"


match transport:
    case "stdio":
        server.run()
    case "sse":
        server.run("sse", port=0)
    case "http":
        server.run("streamable-http", port=0, **http_options)
