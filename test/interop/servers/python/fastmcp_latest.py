from fastmcp import Context, FastMCP
from fastmcp.utilities.types import Image
from features import Name, add_features, http_options, transport
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

server = FastMCP("fixture")
add_features(server, Context, Image)


@server.tool
def ask(ctx: Context) -> str | InputRequiredResult:
    if ctx.input_responses:
        return f"Hello, {ctx.input_responses['who'].content['name']}"
    form = ElicitRequestFormParams(message="Who is there?", requested_schema=Name.model_json_schema())
    return InputRequiredResult(input_requests={"who": ElicitRequest(params=form)})


@server.tool
async def ask_midway(ctx: Context) -> str:
    answer = await ctx.elicit("Who is there?", Name)
    return f"Hello, {answer.data.name}"


options = {"stdio": {}, "sse": {"port": 0}, "http": {"port": 0, **http_options}}
# The banner would ask PyPI for a newer release.
server.run(transport, show_banner=False, **options[transport])
