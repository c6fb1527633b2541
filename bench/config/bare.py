"""Starlette with nothing to do but give bytes from a dictionary, on uvicorn as Moorage sets it up."""

import json
import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

ANSWERS = {host: text.encode() for host, text in json.loads(Path(sys.argv[1]).read_text()).items()}


async def views(request):
    return Response(ANSWERS[request.path_params["host"]], media_type="application/json")


app = Starlette(routes=[Route("/v1/hosts/{host}/views", views)])
uvicorn.run(app, port=0, http="h11", ws="none", lifespan="off", access_log=False, server_header=False)
