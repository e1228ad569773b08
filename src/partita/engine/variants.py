"""Reads what a scenario runs by default: the reference, or for a demonstration its variant."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from partita.engine.source import read_reference
from partita.engine.spec import Algorithm
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.shipped import shipped


def reference_for(algorithm: Algorithm, scenario: Scenario) -> Solution:
    """Returns the reference, extended by the variant that the scenario asks for, if any."""
    reference = read_reference(algorithm)
    if not (variant := variant_for(scenario)):
        return reference
    files = {**reference.files, variant.name: variant.read_bytes()}
    return replace(reference, main=variant.name, files=files)


def variant_for(scenario: Scenario) -> Path | None:
    """Returns the file that scenarios/variants.yaml names for the scenario's parameters, if any."""
    for variant in _variants().get(scenario.algorithm, []):
        if variant["params"].items() <= scenario.params.items():
            return shipped("scenarios") / str(variant["file"])
    return None


@cache
def _variants() -> dict[str, list[dict[str, Any]]]:
    return dict(yaml.safe_load((shipped("scenarios") / "variants.yaml").read_bytes()))
