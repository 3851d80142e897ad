"""What every Python server offers. The three frameworks share these decorators."""

import sys

from pydantic import BaseModel

BYTES = bytes(range(256))

transport, *_flags = sys.argv[1:]
http_options = {"json_response": "json" in _flags, "stateless_http": "stateless" in _flags}


class Point(BaseModel):
    x: float
    y: float
    label: str | None = None


class Name(BaseModel):
    name: str


def add_features(server, Context, Image, report_progress=None):
    report_progress = report_progress or Context.report_progress

    @server.tool(annotations={"title": "Echo", "readOnlyHint": True})
    def echo(text: str) -> str:
        """Returns the text."""
        return text

    @server.tool()
    def mirror(point: Point) -> Point:
        return Point(x=point.y, y=point.x, label=point.label)

    @server.tool()
    def squares(count: int) -> list[int]:
        return [n * n for n in range(count)]

    @server.tool()
    def picture():
        return Image(data=BYTES, format="png")

    @server.tool()
    def fail() -> str:
        raise ValueError("out of paper")

    @server.tool()
    async def work(ctx: Context) -> str:
        for step in (1, 2, 3):
            await report_progress(ctx, step, 3, f"step {step}")
        return "done"

    @server.prompt()
    def review(code: str, tone: str = "kind") -> str:
        """Asks for a review."""
        return f"Be {tone} about {code}"

    @server.resource("fixture://text", mime_type="text/plain")
    def text() -> str:
        return "Grüße\n世界"

    @server.resource("fixture://bytes", mime_type="application/octet-stream")
    def blob() -> bytes:
        return BYTES

    @server.resource("fixture://users/{name}")
    def user(name: str) -> str:
        return f"User {name}"
