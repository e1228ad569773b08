"""One call from a node to a node, carried over the fabric's links so that every fault meets it."""

from collections import deque
from dataclasses import replace

from partita.engine.agenda import Entry
from partita.engine.calls.network import Network, Transit
from partita.engine.calls.parts import Part, Stream, status_text, unavailable
from partita.engine.calls.rpcs import Rpc
from partita.engine.life import Life
from partita.model.trace import Blame, DropReason, Send

_SILENCE_S = (0.0, 1.0)
"""After some losses the caller hears nothing for this long, and only then UNAVAILABLE."""
_CANCEL_DELAY_S = 0.05
"""A request gets this long to take effect before its cancellation follows."""
_DEADLINE_SHARE = 0.8
"""A caller that gives up after this share of its timeout has met its deadline."""
_NETWORK_SHARE = 0.25
"""If the network took this share of the timeout, it is to blame for that."""


class PeerCall:
    """Each direction keeps its order, whatever the link does. A lost part breaks the whole call."""

    def __init__(
        self,
        network: Network,
        rpc: Rpc,
        caller: Life,
        to: int,
        stream: Stream,
        timeout_s: float | None,
    ) -> None:
        self._network, self._fabric, self._rpc = network, network.fabric, rpc
        self.caller, self.target = caller, network.fabric.lives[to]
        self._number = next(network.call_numbers) if rpc.reply else 0
        self._from_caller = stream
        self._to_target: Stream | None = None
        self._requests: deque[Transit] = deque()
        self._replies: deque[Transit] = deque()
        self._now = network.nodes.now
        self._timeout_s, self._began_s = timeout_s, self._now()
        self._handed_s = self._answered_s = 0.0
        self._abandoned = self._broken = False
        stream.unary = rpc.unary_request
        stream.on_part, stream.on_reset = self._hear_request, self._abandon
        network.calls[self] = None

    # What the two nodes say.

    def _hear_request(self, part: Part) -> None:
        self._network.nodes.catch_up(self.caller)
        self.caller.output(self._post_request, part)

    def _hear_reply(self, part: Part) -> None:
        self._network.nodes.catch_up(self.target)
        self.target.output(self._post_reply, part)

    def _hear_reset(self) -> None:
        self._network.nodes.catch_up(self.target)
        self.target.output(self.fail, f"node {self.target.node} broke the call off")

    def _post_request(self, part: Part) -> None:
        if part.headers is not None:
            self.target = self._fabric.lives[self.target.node]  # It may have restarted since.
            view, to = self._fabric.setup.views[self.caller.node], self.target.node
            if not (view.overlay or to in view.peers or to == view.id):
                self.caller.fail(Blame("exception", f"it calls node {to}, to which it has no link"))
        if self._rpc.refusal:
            self.caller.fail(Blame("load-error", self._rpc.refusal))
        if not (self._broken or self._answered_s):
            name = "" if part.message is None else self._rpc.request
            self._post(Transit(self, part, is_reply=False), name)

    def _post_reply(self, part: Part) -> None:
        if self._broken or self._answered_s or self._abandoned:
            return
        rpc, status = self._rpc, ""
        if part.end:
            self._stop_the_clock()
            status = status_text(part.code, part.details)
        if status and not rpc.own_path:
            self._tell_of_error(status)
        shown = part.message is not None or bool(status and rpc.own_path)
        self._post(Transit(self, part, is_reply=True), rpc.reply if shown else "", status)

    def _tell_of_error(self, status: str) -> None:
        """The trace has no place for the status of a lab's rpc, so it goes into the log."""
        what = f"{self._rpc.request} from node {self.caller.node}"
        if status.startswith("UNIMPLEMENTED"):
            service = self._fabric.setup.api.peer_service
            message = f"node {self.target.node} has no rpc of {service} for a {what} ({status})"
            self.target.fail(Blame("load-error", message))
        else:
            self.target.log(f"(its handler for {what} ended with {status})")

    def _stop_the_clock(self) -> None:
        self._answered_s = self._now()
        if self._handed_s and self.target.state == "running":
            self._network.nodes.note_handling(self._answered_s - self._handed_s)

    # Crossing the link.

    def _ends(self, transit: Transit) -> tuple[Life, Life]:
        return (self.target, self.caller) if transit.is_reply else (self.caller, self.target)

    def _post(self, transit: Transit, name: str, status: str = "") -> None:
        """With a `name`, the trace shows it as a message."""
        (self._replies if transit.is_reply else self._requests).append(transit)
        sender, receiver = self._ends(transit)
        if not name or not transit.part:
            self._travel_unrecorded(transit, may_be_lost=True)
            return
        self._network.expect(transit)
        call = -self._number if transit.is_reply else self._number
        data = transit.part.message or b""
        self._fabric.carry(
            sender,
            receiver.node,
            name,
            data,
            call,
            transit.part.where,
            "",
            self._rpc.own_path,
            status,
        )
        sender.step("sends", name, receiver.node)

    def _travel_unrecorded(
        self, transit: Transit, *, may_be_lost: bool, after_s: float = 0
    ) -> None:
        sender, receiver = self._ends(transit)
        agenda, wire = self._fabric.agenda, self._fabric.links.wire(sender.node, receiver.node)
        arrivals = wire.arrivals(agenda.now)

        def land(entry: Entry) -> None:
            if self._broken or (self._abandoned and transit.is_reply):
                return
            if wire.cuts or receiver.state in ("paused", "starting"):
                self._fabric.hold(entry)
            else:
                self.arrive(transit)

        if arrivals or not may_be_lost:
            agenda.add(min(arrivals, default=agenda.now) + after_s, land)
        else:
            self.lose()

    def arrive(self, transit: Transit) -> None:
        transit.arrived = True
        queue = self._replies if transit.is_reply else self._requests
        while queue and queue[0].arrived:
            self._hand_over(queue.popleft())

    def _hand_over(self, transit: Transit) -> None:
        part, (_, receiver) = transit.part, self._ends(transit)
        if part and transit.send:
            receiver.delivered(transit.send)
            if transit.send.meant is not None:  # A traitor's message has been rewritten.
                part = replace(part, message=transit.send.data)
        if transit.is_reply and part:
            self._return(part)
        elif part is None:
            self._reset_target()
        elif receiver.state != "crashed":
            self._stream_to_target().send(part)

    def _stream_to_target(self) -> Stream:
        if self._to_target is None:
            stream = self._network.nodes.open_stream(self.target, self.caller.node)
            stream.unary = self._rpc.unary_reply
            stream.on_part, stream.on_reset = self._hear_reply, self._hear_reset
            self._to_target, self._handed_s = stream, self._now()
        return self._to_target

    def _reset_target(self) -> None:
        if self._to_target:
            self._to_target.reset()

    def _return(self, part: Part) -> None:
        self._from_caller.send(part)
        if part.end:
            self._network.ended(self, self._rpc.request, part.code)

    def repeat(self, request: Part, send: Send) -> None:
        """Hands a unary request over once more. Nobody waits for that reply."""
        self.target.delivered(send)
        if self.target.state != "crashed":
            stream = self._network.nodes.open_stream(self.target, self.caller.node)
            stream.send(replace(request, message=send.data))

    # Endings.

    def fail(self, details: str) -> None:
        """Ends the call with UNAVAILABLE, behind the replies that are on their way."""
        if self._broken or self._answered_s:
            return
        self._answered_s = self._now()
        self._replies.append(transit := Transit(self, unavailable(details), is_reply=True))
        self._travel_unrecorded(transit, may_be_lost=False)

    def lose(self) -> None:
        """A part is lost. gRPC does not lose parts of a call, so the whole call breaks."""
        if self._broken:
            return
        self._broken = True
        for queue in (self._requests, self._replies):
            while queue:
                self._network.drop(queue.popleft(), "loss")
        choices, agenda = self._network.choices.stream("silences"), self._fabric.agenda
        silence_s = choices.seconds(_SILENCE_S) if choices.chance(0.5) else 0.0

        def give_notice(entry: Entry) -> None:
            self._return(unavailable("the connection was lost"))
            self._reset_target()

        agenda.add(agenda.now + silence_s, give_notice)

    def _abandon(self) -> None:
        """The caller has met its deadline, cancelled the call or died."""
        self._network.nodes.catch_up(self.caller)
        expired = self._met_deadline(self._now())
        self._network.ended(
            self, self._rpc.request, "DEADLINE_EXCEEDED" if expired else "CANCELLED"
        )
        self._abandoned = True
        if self._broken:
            return
        self._network.expired += self._expired_in_the_network()
        reason: DropReason = "crashed" if self.caller.state == "crashed" else "deadline"
        while self._replies:
            self._network.drop(self._replies.popleft(), reason)
        wire = self._fabric.links.wire(self.caller.node, self.target.node)
        if wire.cuts or self.target.state == "paused":
            while self._requests:
                self._network.drop(self._requests.popleft(), "cut" if wire.cuts else "deadline")
            if not self._to_target:
                self._broken = True
                return
        if self.caller.state == "crashed":
            self._post_cancel()
        else:
            self.caller.output(self._post_cancel)

    def _post_cancel(self) -> None:
        self._requests.append(transit := Transit(self, None, is_reply=False))
        self._travel_unrecorded(transit, may_be_lost=False, after_s=_CANCEL_DELAY_S)

    def _met_deadline(self, now_s: float) -> bool:
        waited_s = now_s - self._began_s
        return self._timeout_s is not None and waited_s >= _DEADLINE_SHARE * self._timeout_s

    def _expired_in_the_network(self) -> bool:
        now_s, states = self._now(), (self.caller.state, self.target.state)
        if self._timeout_s is None or not self._met_deadline(now_s):
            return False
        if "crashed" in states or (self.target.state == "starting" and self._fabric.begun):
            return False
        at_node_s = (self._answered_s or now_s) - self._handed_s if self._handed_s else 0.0
        if not self._answered_s and self._handed_s and self.target.state == "running":
            self._network.nodes.note_handling(at_node_s)
        held_s = now_s - self._began_s - at_node_s
        return "paused" in states or held_s >= _NETWORK_SHARE * self._timeout_s
