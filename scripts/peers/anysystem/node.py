"""The ping-pong node that src/main.rs runs on AnySystem."""

from anysystem import Context, Message, Process

PING = Message("PING", {})


class Node(Process):  # type: ignore[misc]
    def __init__(self, peers: list[str]) -> None:
        self.peers = peers

    def on_start(self, ctx: Context) -> None:
        """Wait for the local message: the peers may not have been added yet."""

    def on_local_message(self, msg: Message, ctx: Context) -> None:
        for peer in self.peers:
            ctx.send(PING, peer)

    def on_message(self, msg: Message, sender: str, ctx: Context) -> None:
        ctx.send(msg, sender)

    def on_timer(self, timer_name: str, ctx: Context) -> None:
        pass
