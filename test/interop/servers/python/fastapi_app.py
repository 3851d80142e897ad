"""An HTTP API with the document that FastAPI generates. Each operation returns what it understood."""

from enum import StrEnum
from typing import Annotated, Literal

import uvicorn
from fastapi import Depends, FastAPI, Form, Query, Response, UploadFile
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

app = FastAPI(generate_unique_id_function=lambda route: route.name)


class Color(StrEnum):
    RED = "red"
    BLUE = "blue"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    color: Color


@app.put("/pets/{id}")
def put_pet(id: int, pet: Cat | Dog, tags: Annotated[list[str] | None, Query()] = None):
    return [id, pet, tags]


@app.post("/form")
def form(name: Annotated[str, Form()], sizes: Annotated[list[int], Form()]):
    return [name, sizes]


@app.post("/upload")
async def upload(files: list[UploadFile], note: Annotated[str, Form()]):
    return [note, *[[file.filename, file.content_type, (await file.read()).hex()] for file in files]]


@app.get("/picture")
def picture():
    return Response(b"\xff\x00", media_type="image/png")


@app.get("/token")
def token(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]):
    return bearer.credentials


uvicorn.run(app, host="127.0.0.1", port=0)
