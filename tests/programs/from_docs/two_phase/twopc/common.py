"""Settings, channels and the pickle file."""

import functools
import os
import pickle
import tempfile
from pathlib import Path

import grpc

TIMEOUT = float(os.environ.get("PARAM_TIMEOUT", 0.5))
PEERS = dict(peer.split("=") for peer in os.environ["PEERS"].split(","))
STATE = Path(os.environ["DATA_DIR"]) / "state.pkl"


@functools.cache
def channel(peer):
    options = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 200)]
    return grpc.insecure_channel(PEERS[peer], options)


def load(default):
    try:
        with STATE.open("rb") as f:
            return pickle.load(f)
    except FileNotFoundError:
        return default


def save(state):
    with tempfile.NamedTemporaryFile(dir=STATE.parent, delete=False) as f:
        pickle.dump(state, f)
    Path(f.name).replace(STATE)
