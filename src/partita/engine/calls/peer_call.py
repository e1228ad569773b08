"""Carries a call between two nodes over the fabric's links, so that every fault applies to it."""

from collections import deque
from dataclasses import replace
from functools import partial

from partita.engine.calls.network import Network, Transit
from partita.engine.calls.parts import Part, Stream, status_text, unavailable
from partita.engine.calls.rpcs import Rpc
from partita.engine.event_queue import Entry
from partita.engine.incarnation import Incarnation
from partita.model.trace import Blame, DropReason, Send

_SILENCE_S = (0.0, 1.0)
"""After some losses the caller hears nothing for this long, and only then UNAVAILABLE."""
_CANCEL_DELAY_S = 0.05
"""A request gets this long to take effect before its cancellation follows."""
_SERVING_S = 1.0
"""A lab's message gets this long after its delivery. The judge takes it as handled, and gRPC skips
the handler of a call that is cancelled first."""
_DEADLINE_SHARE = 0.8
"""A caller that gives up after this share of its timeout has met its deadline."""
_NETWORK_SHARE = 0.25
"""If the network took this share of the timeout, it is to blame for that."""


class PeerCall:
    """One gRPC call between two nodes.

    Each direction keeps its order, whatever the link does. A lost part breaks the whole call.
    """

    def __init__(
        self,
        network: Network,
        rpc: Rpc,
        caller: Incarnation,
        to: int,
        stream: Stream,
        timeout_s: float | None,
    ) -> None:
        self._network, self._fabric, self._nodes = network, network.fabric, network.nodes
        self.caller, self.target, self._rpc = caller, network.fabric.incarnations[to], rpc
        self._number = next(network.call_numbers) if rpc.reply else 0
        self._from_caller = stream
        self._to_target: Stream | None = None
        self._handed_s = self._answered_s = 0.0
        self._abandoned = self._broken = False
        self._requests: deque[Transit] = deque()
        self._replies: deque[Transit] = deque()
        self._timeout_s, self._began_s = timeout_s, network.nodes.now()
        stream.unary = rpc.unary_request
        stream.on_part = partial(network.nodes.output, caller, self._post_request)
        stream.on_reset = self._abandon
        network.calls[self] = None

    # What the two nodes say.

    def _hear_reset(self) -> None:
        self._nodes.output(self.target, self.fail, f"node {self.target.node} broke the call off")

    def _post_request(self, part: Part) -> None:
        caller, rpc = self.caller, self._rpc
        if part.headers is not None:
            view, to = self._fabric.setup.views[caller.node], self.target.node
            self.target = self._fabric.incarnations[to]  # It may have restarted since.
            if not (to in view.peers or view.overlay or to == view.id):
                caller.fail(Blame("exception", f"it calls node {to}, to which it has no link"))
        if rpc.refusal:
            caller.fail(Blame("load-error", rpc.refusal))
        if self._broken or self._answered_s:
            return
        self._requests.append(transit := Transit(self, part, False, caller, self.target))
        if part.message is None:
            self._travel_unrecorded(transit, may_be_lost=True)
        else:
            self._travel(transit, part, rpc.request, self._number, "")

    def _post_reply(self, part: Part) -> None:
        if self._broken or self._answered_s or self._abandoned:
            return
        rpc, status = self._rpc, ""
        if part.end:
            self._answered_s = self._nodes.now()
            if self._handed_s and self.target.state == "running":
                self._nodes.note_handling(self._answered_s - self._handed_s)
            if part.code != "OK":
                status = status_text(part.code, part.details)
        if status and not rpc.own_path:
            self._tell_of_error(status)
        self._replies.append(transit := Transit(self, part, True, self.target, self.caller))
        if rpc.reply and (part.message is not None or (status and rpc.own_path)):
            self._travel(transit, part, rpc.reply, -self._number, status)
        else:
            self._travel_unrecorded(transit, may_be_lost=True)

    def _tell_of_error(self, status: str) -> None:
        """Logs the error of a lab's rpc, since the trace has no place for its status."""
        what = f"{self._rpc.request} from node {self.caller.node}"
        if status.startswith("UNIMPLEMENTED"):
            service = self._fabric.setup.api.peer_service
            message = f"node {self.target.node} has no rpc of {service} for a {what} ({status})"
            self.target.fail(Blame("load-error", message))
        else:
            self.target.log(f"(its handler for {what} ended with {status})")

    # Crossing the link.

    def _travel(self, transit: Transit, part: Part, name: str, call: int, status: str) -> None:
        """Sends a part as a message of the trace."""
        sender, to, data = transit.sender, transit.receiver.node, part.message or b""
        self._network.expect(transit)
        self._fabric.transmit(
            sender, to, name, data, call, part.where, "", self._rpc.own_path, status
        )
        sender.step("sends", name, to)

    def _travel_unrecorded(
        self, transit: Transit, *, may_be_lost: bool, after_s: float = 0
    ) -> None:
        queue, sender, to = self._fabric.queue, transit.sender, transit.receiver.node
        link = sender.links.get(to) or self._fabric.links.between(sender.node, to)
        if arrivals := link.arrivals(queue.now):
            queue.add(min(arrivals) + after_s, self._land, transit, link)
        elif may_be_lost:
            self.lose()
        else:
            queue.add(queue.now + after_s, self._land, transit, link)

    def _land(self, entry: Entry) -> None:
        _, _, _, transit, link = entry
        if self._broken or (self._abandoned and transit.is_reply):
            return
        if link.cuts or transit.receiver.state in ("paused", "starting"):
            self._fabric.hold(entry)
        else:
            self.arrive(transit)

    def arrive(self, transit: Transit) -> None:
        """Hands over each part whose predecessors have all arrived."""
        transit.arrived = True
        transits = self._replies if transit.is_reply else self._requests
        while transits and transits[0].arrived:
            transit = transits.popleft()
            if (part := transit.part) is None:
                self._hand_cancel_over()
                continue
            if send := transit.send:
                transit.receiver.delivered(send)
                if send.meant is not None:  # A traitor's message has been rewritten.
                    part = replace(part, message=send.data)
            if transit.is_reply:
                self._return(part)
            elif transit.receiver.state != "crashed":
                (self._to_target or self._open_stream()).send(part)

    def _open_stream(self) -> Stream:
        self._to_target = stream = self._nodes.open_stream(self.target, self.caller.node)
        stream.unary = self._rpc.unary_reply
        stream.on_part = partial(self._nodes.output, self.target, self._post_reply)
        stream.on_reset = self._hear_reset
        self._handed_s = self._nodes.now()
        return stream

    def _hand_cancel_over(self) -> None:
        queue, early_s = self._fabric.queue, self._handed_s + _SERVING_S - self._nodes.now()
        if self._to_target and early_s > 0 and not self._rpc.own_path:
            queue.add(queue.now + early_s, lambda entry: self._reset_target())
        else:
            self._reset_target()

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
            stream = self._nodes.open_stream(self.target, self.caller.node)
            stream.send(replace(request, message=send.data))

    # Endings.

    def fail(self, details: str) -> None:
        """Ends the call with UNAVAILABLE, behind the replies that are on their way."""
        if self._broken or self._answered_s:
            return
        self._answered_s = self._nodes.now()
        transit = Transit(self, unavailable(details), True, self.target, self.caller)
        self._replies.append(transit)
        self._travel_unrecorded(transit, may_be_lost=False)

    def lose(self) -> None:
        """Breaks the whole call after the loss of a part, since gRPC never loses just one."""
        if self._broken:
            return
        self._broken = True
        for transits in (self._requests, self._replies):
            while transits:
                self._network.drop(transits.popleft(), "loss")
        choices, queue = self._network.choices.stream("silences"), self._fabric.queue
        silence_s = choices.seconds(_SILENCE_S) if choices.chance(0.5) else 0.0

        def give_notice(entry: Entry) -> None:
            self._return(unavailable("the connection was lost"))
            self._reset_target()

        queue.add(queue.now + silence_s, give_notice)

    def _abandon(self) -> None:
        """Ends the call for a caller that has met its deadline, cancelled it or died."""
        self._nodes.catch_up(self.caller)
        expired = self._met_deadline(self._nodes.now())
        self._network.ended(
            self, self._rpc.request, "DEADLINE_EXCEEDED" if expired else "CANCELLED"
        )
        self._abandoned = True
        if self._broken:
            return
        if self._expired_in_the_network():
            self._network.expired += 1
        reason: DropReason = "crashed" if self.caller.state == "crashed" else "deadline"
        while self._replies:
            self._network.drop(self._replies.popleft(), reason)
        link = self._fabric.links.between(self.caller.node, self.target.node)
        if link.cuts or self.target.state == "paused" or self._from_caller.withdrawn:
            while self._requests:
                self._network.drop(self._requests.popleft(), "cut" if link.cuts else "deadline")
            if not self._to_target:
                self._broken = True
                return
        if self.caller.state == "crashed":
            self._post_cancel()
        else:
            self.caller.output(self._post_cancel)

    def _post_cancel(self) -> None:
        self._requests.append(transit := Transit(self, None, False, self.caller, self.target))
        self._travel_unrecorded(transit, may_be_lost=False, after_s=_CANCEL_DELAY_S)

    def _met_deadline(self, now_s: float) -> bool:
        waited_s = now_s - self._began_s
        return self._timeout_s is not None and waited_s >= _DEADLINE_SHARE * self._timeout_s

    def _expired_in_the_network(self) -> bool:
        now_s, states = self._nodes.now(), (self.caller.state, self.target.state)
        if self._timeout_s is None or not self._met_deadline(now_s):
            return False
        if "crashed" in states or (self.target.state == "starting" and self._fabric.begun):
            return False
        at_node_s = (self._answered_s or now_s) - self._handed_s if self._handed_s else 0.0
        if not self._answered_s and self._handed_s and self.target.state == "running":
            self._nodes.note_handling(at_node_s)
        held_s = now_s - self._began_s - at_node_s
        return "paused" in states or held_s >= _NETWORK_SHARE * self._timeout_s
