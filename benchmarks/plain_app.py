"""The peers of `qsift serve`: `python -m benchmarks.plain_app PIPELINE.pickle`, or `parse` for one that only parses."""

import pickle
import socket
import sys
from pathlib import Path

import pandas as pd
import uvicorn
from fastapi import FastAPI, Request

app = FastAPI()
pipeline = None if sys.argv[1] == "parse" else pickle.loads(Path(sys.argv[1]).read_bytes())


@app.post("/predict")
async def predict(request: Request):
    rows = (await request.json())["rows"]
    if pipeline is None:
        return {"rows": len(rows)}
    scores = pipeline.decision_function(pd.DataFrame(rows))
    return {"predictions": (scores > 0).astype(int).tolist(), "scores": scores.tolist()}


listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
