"""Reads a channel's service config, and repeats calls as its retry policy says."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from grpc import StatusCode

from partita.engine.calls.parts import Part
from partita.sim.programs.calls import Outgoing

_MOST_ATTEMPTS, _JITTER = 5, 0.2
_DURATION = re.compile(r"\d+(\.\d{1,9})?s")


class RetryPolicy(NamedTuple):
    attempts: int
    first_s: float
    longest_s: float
    growth: float
    codes: frozenset[str]


class MethodConfig(NamedTuple):
    wait_for_ready: bool
    retry_policy: RetryPolicy | None


@lru_cache(maxsize=64)
def method_configs(service_config: str) -> dict[tuple[str, str], MethodConfig] | None:
    """Returns the configs by service and rpc, or None if any is wrong or not simulated."""
    try:
        whole = _with_only(json.loads(service_config), "methodConfig")
        return {
            (name.get("service", ""), name.get("method", "")): _method_config(each)
            for each in whole.get("methodConfig", ())
            for name in each["name"]
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _with_only(fields: Any, *known: str) -> Any:
    if fields.keys() - known:
        raise ValueError
    return fields


def _method_config(fields: Any) -> MethodConfig:
    policy = _with_only(fields, "name", "waitForReady", "retryPolicy").get("retryPolicy")
    return MethodConfig(fields.get("waitForReady") is True, policy and _retry_policy(policy))


def _retry_policy(fields: Any) -> RetryPolicy:
    policy = RetryPolicy(
        min(fields["maxAttempts"], _MOST_ATTEMPTS),
        _seconds(fields["initialBackoff"]),
        _seconds(fields["maxBackoff"]),
        float(fields["backoffMultiplier"]),
        frozenset(StatusCode[name].name for name in fields["retryableStatusCodes"]),
    )
    if policy.attempts < 2 or not (policy.first_s and policy.longest_s and policy.codes):
        raise ValueError
    return policy


def _seconds(duration: str) -> float:
    if not _DURATION.fullmatch(duration):
        raise ValueError
    return float(duration.removesuffix("s"))


class RetriedCall(Outgoing):
    """A call that sends all its requests again if an attempt fails before any reply."""

    def begin(self, policy: RetryPolicy, start: Callable[[Outgoing], None]) -> None:
        """Makes the first attempt. `start` hands an attempt to the channel."""
        self._policy, self._start = policy, start
        self._attempts, self._back_off_s = 0, min(policy.first_s, policy.longest_s)
        self._written: list[Part] = []
        self.on_part, self.on_reset = self._pass_to_attempt, self._cancel_attempt
        self._try_again()

    def _try_again(self) -> None:
        if self.code is None:
            self._attempts += 1
            self._attempt = _Attempt(self)
            self._start(self._attempt)
            self.target = self._attempt.target
            for part in self._written:
                self._attempt.write(part.message, last=part.end, where=part.where)

    def _pass_to_attempt(self, part: Part) -> None:
        self._written.append(part)
        self._attempt.write(part.message, last=part.end, where=part.where)

    def _cancel_attempt(self) -> None:
        self._attempt.withdrawn = self.withdrawn
        self._attempt.cancel(StatusCode.CANCELLED, "")

    def send(self, part: Part) -> None:
        policy, process = self._policy, self.process
        answered = self.initial_metadata is not None or part.headers or part.message is not None
        if answered or part.code not in policy.codes or self._attempts >= policy.attempts:
            super().send(part)
            return
        span = (1 - _JITTER) * self._back_off_s, (1 + _JITTER) * self._back_off_s
        process.kernel.call_later(process.choices.seconds(span), self._try_again)
        self._back_off_s = min(policy.growth * self._back_off_s, policy.longest_s)


class _Attempt(Outgoing):
    def __init__(self, call: RetriedCall) -> None:
        super().__init__(call.process, call.path, call.metadata, None)
        self._call, self.deadline_s, self.timeout_s = call, call.deadline_s, call.time_remaining()

    def connect(self) -> None:
        super().connect()
        self._call.connect()

    def send(self, part: Part) -> None:
        if self.code is None:
            if part.end:
                self._take_status(part)
            self._call.send(part)
