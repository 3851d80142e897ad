from features import add_features, http_options, transport
from mcp.server.fastmcp import Context, FastMCP, Image


async def report_progress(ctx, *progress):
    """This release's own method uses the GET stream, where progress races the result."""
    token = ctx.request_context.meta.progressToken
    await ctx.session.send_progress_notification(token, *progress, related_request_id=ctx.request_id)


server = FastMCP("fixture", host="127.0.0.1", port=0, **http_options)
add_features(server, Context, Image, report_progress)
server.run("streamable-http" if transport == "http" else transport)
