"""The layers that a stack may have, and the faults that it then tolerates."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from partita.kit import Duration, FaultKind, Parameters
from partita.kit.parsing import InputError, resolve

LAYERS = ("membership", "encryption", "reliability", "relay", "fifo", "causal", "total")
"""All layers, from the bottom up."""
_NONE = "none"


def _parse_layers(value: object) -> str:
    """Returns the names from the bottom up as one text, since a plain gRPC node gets no lists."""
    items = value if isinstance(value, list | tuple) else re.split(r"[\s,+]+", str(value))
    words = [word for item in items if (word := str(item).strip())]
    try:
        names = [resolve(word, (*LAYERS, _NONE), "layer") for word in words]
    except InputError as error:
        raise ValueError(str(error)) from None
    if twice := [name for name in LAYERS if names.count(name) > 1]:
        raise ValueError(f"the layer {twice[0]} is named twice.")
    if _NONE in names and len(names) > 1:
        raise ValueError("none stands for the empty stack, so it goes with no other name.")
    if {"fifo", "causal"} <= set(names):
        raise ValueError("fifo and causal fill the same place. Keep causal, which is FIFO too.")
    return " ".join(name for name in LAYERS if name in names) or _NONE


def _parse_key(value: object) -> str:
    if not re.fullmatch("[0-9a-f]{32}", key := str(value).strip().lower()):
        raise ValueError("a key is 32 hexadecimal digits.")
    return key


class Params(Parameters):
    layers: Annotated[str, BeforeValidator(_parse_layers)] = "encryption reliability fifo"
    """Any of `membership`, `encryption`, `reliability`, `relay`, `fifo` or `causal`, and `total`,
    as a list or joined by spaces or `+`. They are stacked in that order. `none` is no layer."""
    key: Annotated[str, BeforeValidator(_parse_key)] = "000102030405060708090a0b0c0d0e0f"
    """For `encryption`: the group's AES key, as 32 hexadecimal digits."""
    retry: Annotated[Duration, Field(ge=0.01)] = 0.25
    """For `reliability`: the wait for an ack before a packet is sent again."""
    heartbeat: Annotated[Duration, Field(ge=0.01)] = 0.5
    """For `membership`: the time between two Heartbeats."""


def layers(params: Mapping[str, Any]) -> list[str]:
    return str(params["layers"]).split()


def tolerated(params: Mapping[str, Any]) -> frozenset[FaultKind]:
    """Returns the faults that the chosen layers tolerate."""
    chosen = layers(params)
    faults: list[FaultKind] = ["loss", "duplicate"] if "reliability" in chosen else []
    # A crash may take the sequencer, or the only copy of a cause that nobody passed on.
    if "total" not in chosen and ("causal" not in chosen or "relay" in chosen):
        faults.append("crash")
    return frozenset(faults)


def settle_s(params: Mapping[str, Any]) -> float:
    beats = 12 if "membership" in layers(params) else 0
    retries = 12 if "reliability" in layers(params) else 0
    return float(max(3.0, beats * params["heartbeat"], retries * params["retry"]))


def all_stacks() -> Iterator[str]:
    """Returns every legal value of `layers`, the tallest first."""
    places = [("membership", ""), ("encryption", ""), ("reliability", ""), ("relay", "")]
    return map(_parse_layers, product(*places, ("causal", "fifo", ""), ("total", "")))
