"""The properties of stubs. Of each call, only the first thing that went wrong is named."""

from collections.abc import Iterator, Sequence

from partita.kit import Finding, History, Property, calls_return, only_kept_if, parse, per_history
from partita.kit.evidence import Rulings, decided_by
from partita.kit.text import brief, plural
from partita.problems.rpc_stubs.calls import Call, calls_of
from partita.problems.rpc_stubs.semantics import Effect, Parameter, effect
from partita.problems.rpc_stubs.values import Value, decoded, in_hex, split, value_of, xdr
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Fetched, Reply, Request, Store

Flaws = Iterator[tuple[str, str, int]]
"""A property, what broke it, and where."""


def _fits(data: bytes, parameters: Sequence[Parameter]) -> list[bytes] | None:
    return split(data, ("int" if each.mode == "ref" else each.type for each in parameters))


def _request_flaws(call: Call, at: int, request: Request) -> Flaws:
    parameters, data = call.definition.parameters, request.arguments
    if request.procedure != call.name:
        yield "marshalling", f"the Request names {brief(request.procedure)}", at
    outs = [each for each in parameters if each.mode == "out"]
    if outs and (pieces := _fits(data, parameters)):
        given = zip(parameters, pieces, call.arguments, strict=True)
        if all(p.mode in ("out", "ref") or piece == xdr(call.memory[i]) for p, piece, i in given):
            yield "one-way", f"the Request carries `{outs[0]}`, which only travels back", at
    for parameter, index in zip(parameters, call.arguments, strict=True):
        if parameter.mode == "ref":
            if len(data) < 4:
                yield "marshalling", f"the Request lacks a pointer for `{parameter}`", at
            data = data[4:]
        elif parameter.mode != "out":
            right = xdr(value := call.memory[index])
            if not data.startswith(right):
                text = f"`{parameter}` is {brief(value)}, {_contrast(right, data, 'Request')}"
                yield "marshalling", text, at
            data = data[len(right) :]
    if data:
        yield "marshalling", f"the Request has {plural(len(data), 'byte')} too many", at


def _contrast(right: bytes, data: bytes, message: str) -> str:
    wrong = next(at for at in range(0, len(right), 4) if data[at : at + 4] != right[at : at + 4])
    skipped = max(0, wrong - 12)
    place = f" from byte {skipped} on" * bool(skipped)
    shown = in_hex(data[skipped : len(right)])
    return f"which in XDR is {in_hex(right[skipped:])}{place}, but the {message} has {shown}"


def _pointer_flaws(call: Call, done: Effect, at: int) -> Flaws:
    fetched = {parse(Fetched, send.data).value for _, send in call.sent("Fetched")}
    stored = {parse(Store, send.data).value for _, send in call.sent("Store")}
    for index, value in done.read.items():
        if xdr(value) not in fetched:
            text = f"the body reads {brief(value)} from variable {index} through a pointer"
            yield "remote-pointer", f"{text}, but no Fetched carried that in XDR", at
    for index, value in done.written.items():
        if value != call.memory[index] and xdr(value) not in stored:
            text = f"the body leaves {brief(value)} in variable {index} through a pointer"
            yield "remote-pointer", f"{text}, but no Store carried that in XDR", at


def _reply_flaws(call: Call, done: Effect, at: int, reply: Reply) -> Flaws:
    parameters, data = call.definition.parameters, reply.results
    back = [each for each in parameters if each.comes_back]
    if (pieces := _fits(data, back)) is None:
        ins = [each for each in parameters if each.mode == "in"]
        if ins and _fits(data, [each for each in parameters if each.mode != "ref"]):
            yield "one-way", f"the Reply carries `{ins[0]}`, which only travels out", at
        right = in_hex(b"".join(map(xdr, done.results)))
        yield "marshalling", f"the results in XDR are {right}, but the Reply has {in_hex(data)}", at
        return
    for parameter, piece, value in zip(back, pieces, done.results, strict=True):
        if (given := decoded(piece, parameter.type)) != value:
            text = f"the body leaves {brief(value)} in `{parameter}`, but the Reply has "
            yield "execution", f"{text}{brief(given)} ({in_hex(piece)})", at
        elif piece != xdr(value):
            text = f"`{parameter}` is {brief(value)}, {_contrast(xdr(value), piece, 'Reply')}"
            yield "marshalling", text, at


def _memory_flaws(call: Call, right: Sequence[Value], at: int) -> Flaws:
    memory = list(map(value_of, call.outcome.memory))
    if len(memory) != len(right):
        yield "by-value", f"it returned {plural(len(memory), 'variable')} of {len(right)}", at
    for index, (given, value) in enumerate(zip(memory, right, strict=False)):
        if given != value or type(given) is not type(value):
            pairs = zip(call.definition.parameters, call.arguments, strict=True)
            uses = [parameter for parameter, argument in pairs if argument == index]
            modes = {each.mode for each in uses} - {"in"}
            name = "remote-pointer" if modes == {"ref"} else "copy-restore"
            name = "by-value" if not modes else "execution" if call.local else name
            passed = " and ".join(f"`{each}`" for each in uses) or "nothing"
            text = f"variable {index}, passed as {passed}, was {brief(call.memory[index])}"
            yield name, f"{text} and must end as {brief(value)}, not {brief(given)}", at


def _flaws(call: Call) -> Flaws:
    for position, send in call.sent("Request"):
        yield from _request_flaws(call, position, parse(Request, send.data))
    at, done, error = call.returned_at, call.effect, call.outcome.error
    if at is None or (error and call.shaken):
        return
    if error and done:
        yield "execution", f"it failed with {brief(error)}, but the server has the procedure", at
    if not (error or done):
        yield "execution", "the server lacks the procedure, but no error was returned", at
    if not (call.local or call.reply):
        yield "execution", "it returned before a Reply to its Request had come", at
    if call.reply and done:
        yield from _pointer_flaws(call, done, at)
        yield from _reply_flaws(call, done, call.reply[0], parse(Reply, call.reply[1].data))
    yield from _memory_flaws(call, done.memory if done else call.memory, at)


def _tested_by(call: Call) -> Iterator[str]:
    """The properties that this call could have broken."""
    if call.returned_at is None or (call.outcome.error and call.shaken):
        return
    yield "execution"
    modes = {each.mode for each in call.definition.parameters}
    if "in" in modes or len(set(call.arguments)) < len(call.memory):
        yield "by-value"
    if call.local or not call.effect:
        return
    yield "marshalling"
    if modes & {"in", "out"}:
        yield "one-way"
    if modes & {"out", "inout"}:
        yield "copy-restore"
    if call.effect.accesses:
        yield "remote-pointer"


@per_history
def _rulings(history: History) -> Rulings:
    rulings = Rulings()
    for call in calls_of(history):
        if flaw := next(_flaws(call), None):
            name, text, at = flaw
            rulings.find(name, Finding(f"in {call}, {text}", (call.at, at)))
        else:
            rulings.tested.update(_tested_by(call))
    return rulings


SAFETY = (
    decided_by(
        _rulings,
        "marshalling",
        "A Request and its Reply hold their values in XDR, and nothing else.",
        "no remote call was carried out",
    ),
    decided_by(
        _rulings,
        "one-way",
        "No Request carries an `out` parameter, and no Reply an `in` parameter.",
        "no remote call with an `in` or `out` parameter was carried out",
    ),
    decided_by(
        _rulings,
        "execution",
        "The server executes the body on the arguments, and a remote call waits for its Reply. A "
        "call fails exactly if the server lacks the procedure.",
        "no call was carried out",
    ),
    decided_by(
        _rulings,
        "by-value",
        "A variable that is passed only as `in`, or not at all, does not change.",
        "no call with such a variable was carried out",
    ),
    decided_by(
        _rulings,
        "copy-restore",
        "On return, `out` and `inout` values are copied back from left to right.",
        "no remote call with an `out` or `inout` parameter was carried out",
    ),
    decided_by(
        _rulings,
        "remote-pointer",
        "A `ref` parameter is the caller's own variable. The server gets its value from a "
        "`Fetched`, and changes it with a `Store`.",
        "no remote call that uses a pointer was carried out",
    ),
)

LIVENESS = calls_return("liveness", "Every call returns.")


def _unlike_a_local_call(history: History) -> Finding | None:
    for call in calls_of(history):
        if call.effect and call.returned_at and not call.outcome.error:
            local = effect(call.definition, call.memory, call.arguments, local=True).memory
            if (remote := list(map(value_of, call.outcome.memory))) != local:
                text = (
                    f"{call} on variables {call.arguments} turned {brief(call.memory)} into "
                    f"{brief(remote)}, but a local call gives {brief(local)}"
                )
                return Finding(text, (call.at, call.returned_at))
    return None


TRANSPARENCY = only_kept_if(
    Property("transparency", "A remote call has the effect of a local one.", _unlike_a_local_call),
    lambda history: "marshalling" in _rulings(history).tested,
    "no remote call was carried out",
)
