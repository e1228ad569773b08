"""Raft's persistent state, in one JSON file."""

# ruff: noqa: PTH103, PTH105, PTH110, PTH118, PTH123
import json
import os


class Storage:
    def __init__(self, folder):
        os.makedirs(folder, exist_ok=True)
        self.path = os.path.join(folder, "state.json")

    def load(self):
        if not os.path.exists(self.path):
            return {"term": 0, "voted_for": None, "log": [[0, "null"]]}
        with open(self.path, encoding="utf-8") as f:
            return json.load(f)

    def save(self, state):
        with open(self.path + ".tmp", "w", encoding="utf-8") as f:
            json.dump(state, f)
            f.flush()
            os.fsync(f.fileno())
        os.replace(self.path + ".tmp", self.path)
