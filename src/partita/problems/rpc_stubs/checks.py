"""The properties of stubs. Of each call, only the first thing that went wrong is named."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, kept_if, per_history, safety
from partita.kit.evidence import CheckResults, decided_by
from partita.kit.text import brief, plural
from partita.problems.rpc_stubs.procedure_calls import ProcedureCall, procedure_calls_of
from partita.problems.rpc_stubs.semantics import Effect, Parameter, effect
from partita.problems.rpc_stubs.values import Value, decoded, in_hex, split, xdr
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Fetched, Reply, Request, Store


class _Flaw(NamedTuple):
    property: str
    text: str
    at: int


def _split_as(data: bytes, parameters: Sequence[Parameter]) -> list[bytes] | None:
    """Returns the bytes of each parameter, if `data` holds just these."""
    return split(data, ("int" if each.mode == "ref" else each.type for each in parameters))


def _request_flaws(run: ProcedureCall, at: int, request: Request) -> Iterator[_Flaw]:
    parameters, data = run.definition.parameters, request.arguments
    if request.procedure != run.name:
        yield _Flaw("marshalling", f"the Request names {brief(request.procedure)}", at)
    outs = [each for each in parameters if each.mode == "out"]
    if outs and (pieces := _split_as(data, parameters)):
        given = zip(parameters, pieces, run.arguments, strict=True)
        if all(
            parameter.mode in ("out", "ref") or piece == xdr(run.memory[index])
            for parameter, piece, index in given
        ):
            yield _Flaw("one-way", f"the Request carries `{outs[0]}`, which only travels back", at)
    for parameter, index in zip(parameters, run.arguments, strict=True):
        if parameter.mode == "ref":
            if len(data) < 4:
                yield _Flaw("marshalling", f"the Request lacks a pointer for `{parameter}`", at)
            data = data[4:]
        elif parameter.mode != "out":
            value = run.memory[index]
            right = xdr(value)
            if not data.startswith(right):
                text = f"`{parameter}` is {brief(value)}, {_difference(right, data, 'Request')}"
                yield _Flaw("marshalling", text, at)
            data = data[len(right) :]
    if data:
        yield _Flaw("marshalling", f"the Request has {plural(len(data), 'byte')} too many", at)


def _difference(right: bytes, data: bytes, message: str) -> str:
    """Shows the right bytes beside those of a message, from shortly before they differ."""
    wrong = next(at for at in range(0, len(right), 4) if data[at : at + 4] != right[at : at + 4])
    skipped = max(0, wrong - 12)
    place = f" from byte {skipped} on" if skipped else ""
    shown = in_hex(data[skipped : len(right)])
    return f"which in XDR is {in_hex(right[skipped:])}{place}, but the {message} has {shown}"


def _pointer_flaws(run: ProcedureCall, expected: Effect, at: int) -> Iterator[_Flaw]:
    fetched = {message.value for _, message in run.sent(Fetched)}
    stored = {message.value for _, message in run.sent(Store)}
    for index, value in expected.read.items():
        if xdr(value) not in fetched:
            text = f"the body reads {brief(value)} from variable {index} through a pointer"
            yield _Flaw("remote-pointer", f"{text}, but no Fetched carried that in XDR", at)
    for index, value in expected.written.items():
        if value != run.memory[index] and xdr(value) not in stored:
            text = f"the body leaves {brief(value)} in variable {index} through a pointer"
            yield _Flaw("remote-pointer", f"{text}, but no Store carried that in XDR", at)


def _reply_flaws(run: ProcedureCall, expected: Effect, at: int, reply: Reply) -> Iterator[_Flaw]:
    parameters, data = run.definition.parameters, reply.results
    back = [each for each in parameters if each.comes_back]
    if (pieces := _split_as(data, back)) is None:
        ins = [each for each in parameters if each.mode == "in"]
        if ins and _split_as(data, [each for each in parameters if each.mode != "ref"]):
            yield _Flaw("one-way", f"the Reply carries `{ins[0]}`, which only travels out", at)
        right = in_hex(b"".join(map(xdr, expected.results)))
        text = f"the results in XDR are {right}, but the Reply has {in_hex(data)}"
        yield _Flaw("marshalling", text, at)
        return
    for parameter, piece, value in zip(back, pieces, expected.results, strict=True):
        if (given := decoded(piece, parameter.type)) != value:
            text = f"the body leaves {brief(value)} in `{parameter}`, but the Reply has "
            yield _Flaw("execution", f"{text}{brief(given)} ({in_hex(piece)})", at)
        elif piece != xdr(value):
            text = f"`{parameter}` is {brief(value)}, {_difference(xdr(value), piece, 'Reply')}"
            yield _Flaw("marshalling", text, at)


def _memory_flaws(run: ProcedureCall, right: Sequence[Value], at: int) -> Iterator[_Flaw]:
    memory = run.memory_after
    if len(memory) != len(right):
        text = f"it returned {plural(len(memory), 'variable')} of {len(right)}"
        yield _Flaw("by-value", text, at)
    for index, (given, value) in enumerate(zip(memory, right, strict=False)):
        if given != value or type(given) is not type(value):
            pairs = zip(run.definition.parameters, run.arguments, strict=True)
            uses = [parameter for parameter, argument in pairs if argument == index]
            passed = " and ".join(f"`{each}`" for each in uses) or "nothing"
            text = f"variable {index}, passed as {passed}, was {brief(run.memory[index])}"
            text += f" and must end as {brief(value)}, not {brief(given)}"
            yield _Flaw(_property_of_a_variable(run, uses), text, at)


def _property_of_a_variable(run: ProcedureCall, uses: Sequence[Parameter]) -> str:
    """Returns the property that a wrong value breaks, in a variable passed as these parameters."""
    modes = {each.mode for each in uses} - {"in"}
    if not modes:
        return "by-value"
    if run.local:
        return "execution"
    return "remote-pointer" if modes == {"ref"} else "copy-restore"


def _flaws(run: ProcedureCall) -> Iterator[_Flaw]:
    for sent_at, request in run.sent(Request):
        yield from _request_flaws(run, sent_at, request)
    at, expected, error = run.call.returned_at, run.effect, run.error
    if at is None or (error and run.after_crash):
        return
    if error and expected:
        text = f"it failed with {brief(error)}, but the server has the procedure"
        yield _Flaw("execution", text, at)
    if not (error or expected):
        yield _Flaw("execution", "the server lacks the procedure, but no error was returned", at)
    if not (run.local or run.reply):
        yield _Flaw("execution", "it returned before a Reply to its Request had come", at)
    if run.reply and expected:
        yield from _pointer_flaws(run, expected, at)
        yield from _reply_flaws(run, expected, run.reply.at, run.reply.message)
    yield from _memory_flaws(run, expected.memory if expected else run.memory, at)


def _tested_by(run: ProcedureCall) -> Iterator[str]:
    """Yields the properties that this call could have broken."""
    if not run.call.returned or (run.error and run.after_crash):
        return
    yield "execution"
    modes = {each.mode for each in run.definition.parameters}
    if "in" in modes or len(set(run.arguments)) < len(run.memory):
        yield "by-value"
    if run.local or not run.effect:
        return
    yield "marshalling"
    if modes & {"in", "out"}:
        yield "one-way"
    if modes & {"out", "inout"}:
        yield "copy-restore"
    if run.effect.accesses:
        yield "remote-pointer"


@per_history
def _results(history: History) -> CheckResults:
    results = CheckResults()
    for run in procedure_calls_of(history):
        if flaw := next(_flaws(run), None):
            results.find(flaw.property, Finding(f"in {run}, {flaw.text}", (run.call.at, flaw.at)))
        else:
            results.tested.update(_tested_by(run))
    return results


SAFETY = (
    decided_by(
        _results,
        "marshalling",
        "A Request and its Reply hold their values in XDR, and nothing else.",
        "no remote call was carried out",
    ),
    decided_by(
        _results,
        "one-way",
        "No Request carries an `out` parameter, and no Reply an `in` parameter.",
        "no remote call with an `in` or `out` parameter was carried out",
    ),
    decided_by(
        _results,
        "execution",
        "The server executes the body on the arguments, and a remote call waits for its Reply. A "
        "call fails exactly if the server lacks the procedure.",
        "no call was carried out",
    ),
    decided_by(
        _results,
        "by-value",
        "A variable that is passed only as `in`, or not at all, does not change.",
        "no call with such a variable was carried out",
    ),
    decided_by(
        _results,
        "copy-restore",
        "On return, `out` and `inout` values are copied back from left to right.",
        "no remote call with an `out` or `inout` parameter was carried out",
    ),
    decided_by(
        _results,
        "remote-pointer",
        "A `ref` parameter is the caller's own variable. The server gets its value from a "
        "`Fetched`, and changes it with a `Store`.",
        "no remote call that uses a pointer was carried out",
    ),
)


@safety("transparency")
def transparency(history: History) -> CheckResult:
    """A remote call has the effect of a local one."""
    for run in procedure_calls_of(history):
        if run.effect and run.call.returned_at and not run.error:
            local = effect(run.definition, run.memory, run.arguments, local=True).memory
            if run.memory_after != local:
                text = (
                    f"{run} on variables {run.arguments} turned {brief(run.memory)} into "
                    f"{brief(run.memory_after)}, but a local call gives {brief(local)}"
                )
                return Finding(text, (run.call.at, run.call.returned_at))
    return kept_if("marshalling" in _results(history).tested, "no remote call was carried out")
