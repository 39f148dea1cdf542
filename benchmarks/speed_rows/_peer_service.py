"""A plain FastAPI route around the peer's pipeline. It checks no token and stores nothing.

python -m speed_rows._peer_service PICKLE
"""

import pickle
import socket
import sys
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from speed_rows._peer import Peer

app = FastAPI()
peer = Peer(*pickle.loads(Path(sys.argv[1]).read_bytes()))


class Spectrum(BaseModel):
    shift_cm1: list[float]
    intensity: list[float]


# On the event loop, which is faster here than FastAPI's worker threads.
@app.post("/v1/classify")
async def classify(spectrum: Spectrum) -> dict[str, float]:
    probabilities = peer.probabilities(np.array(spectrum.shift_cm1), np.array([spectrum.intensity]))[0]
    return dict(zip(peer.classifier.classes_.tolist(), probabilities.tolist(), strict=True))


listener = socket.socket(proto=socket.IPPROTO_TCP)
listener.bind(("127.0.0.1", 0))
listener.listen()
print(f"http://127.0.0.1:{listener.getsockname()[1]}/?token=none", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
