"""A Raft store on grpc.aio, with its own protocol and one file of state. Model-written."""

import asyncio
import contextlib
import logging
import os
import random
import signal
from pathlib import Path

import grpc
import peer_pb2
import peer_pb2_grpc
import store_pb2
import store_pb2_grpc

ME = int(os.environ["NODE_ID"])
STATE_FILE = Path(os.environ["DATA_DIR"]) / "state"
ADDRESSES = dict(entry.split("=") for entry in os.environ["PEERS"].split(","))
MAJORITY = (len(ADDRESSES) + 1) // 2 + 1
ELECTION_S, HEARTBEAT_S, CALL_S, CLIENT_S = 0.4, 0.1, 0.3, 1.0

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")


class Replica:
    def __init__(self):
        options = [("grpc.max_reconnect_backoff_ms", 1000)]
        self.peers = {
            int(node): peer_pb2_grpc.ReplicaStub(grpc.aio.insecure_channel(address, options))
            for node, address in ADDRESSES.items()
        }
        self.state = peer_pb2.State(log=[peer_pb2.Entry()])
        if STATE_FILE.exists():
            self.state.ParseFromString(STATE_FILE.read_bytes())
        self.log = self.state.log
        self.leader, self.commit_index = 0, 0
        self.values, self.sessions, self.waiting = {}, {}, {}
        self.heard = asyncio.Event()
        self.has_news = {node: asyncio.Event() for node in self.peers}

    def save(self):
        draft = STATE_FILE.with_suffix(".new")
        draft.write_bytes(self.state.SerializeToString())
        draft.replace(STATE_FILE)

    def see_term(self, term):
        if term > self.state.term:
            self.state.term, self.state.voted_for, self.leader = term, 0, 0
            self.save()

    # Elections.

    async def run(self):
        while True:
            self.heard.clear()
            try:
                await asyncio.wait_for(self.heard.wait(), random.uniform(1, 2) * ELECTION_S)
            except TimeoutError:
                if await self.stand():
                    await self.lead()

    async def stand(self):
        self.state.term += 1
        self.state.voted_for, self.leader = ME, 0
        self.save()
        request = peer_pb2.VoteRequest(
            term=self.state.term,
            candidate=ME,
            last_index=len(self.log) - 1,
            last_term=self.log[-1].term,
        )
        votes = 1
        calls = [stub.RequestVote(request, timeout=CALL_S) for stub in self.peers.values()]
        for call in asyncio.as_completed([self.reply_to(call) for call in calls]):
            if reply := await call:
                votes += reply.granted
            if self.state.term != request.term:
                return False
            if votes >= MAJORITY:
                return True
        return False

    async def reply_to(self, call):
        try:
            reply = await call
        except grpc.aio.AioRpcError:
            return None
        self.see_term(reply.term)
        return reply

    async def RequestVote(self, request, context):
        self.see_term(request.term)
        granted = (
            request.term == self.state.term
            and self.state.voted_for in (0, request.candidate)
            and (request.last_term, request.last_index) >= (self.log[-1].term, len(self.log) - 1)
        )
        if granted:
            self.state.voted_for = request.candidate
            self.save()
            self.heard.set()
        return peer_pb2.VoteReply(term=self.state.term, granted=granted)

    # Replication.

    async def lead(self):
        logging.info("node %d leads term %d", ME, self.state.term)
        self.leader, self.matched = ME, dict.fromkeys(self.peers, 0)
        self.append(peer_pb2.Entry())
        async with asyncio.TaskGroup() as group:
            for node in self.peers:
                group.create_task(self.replicate(node, self.state.term))

    def append(self, entry):
        entry.term = self.state.term
        self.log.append(entry)
        self.save()
        for news in self.has_news.values():
            news.set()

    async def replicate(self, node, term):
        index = len(self.log) - 1
        while self.state.term == term:
            self.has_news[node].clear()
            request = peer_pb2.AppendRequest(
                term=term,
                leader=ME,
                previous_index=index - 1,
                previous_term=self.log[index - 1].term,
                entries=self.log[index : index + 200],
                commit_index=self.commit_index,
            )
            reply = await self.reply_to(self.peers[node].AppendEntries(request, timeout=CALL_S))
            if reply is None or self.state.term != term:
                await asyncio.sleep(HEARTBEAT_S)
                continue
            index = index + len(request.entries) if reply.success else reply.commit_index + 1
            if reply.success:
                self.matched[node] = index - 1
                held = sorted([len(self.log) - 1, *self.matched.values()])[-MAJORITY]
                if self.log[held].term == term:
                    self.commit(held)
            if reply.success and index == len(self.log):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(HEARTBEAT_S):
                        await self.has_news[node].wait()

    async def AppendEntries(self, request, context):
        self.see_term(request.term)
        reply = peer_pb2.AppendReply(term=self.state.term, commit_index=self.commit_index)
        if request.term < self.state.term:
            return reply
        self.leader = request.leader
        self.heard.set()
        previous = request.previous_index
        if previous >= len(self.log) or self.log[previous].term != request.previous_term:
            return reply
        for index, entry in enumerate(request.entries, previous + 1):
            if index >= len(self.log) or self.log[index].term != entry.term:
                del self.log[index:]
                self.log.extend(request.entries[index - previous - 1 :])
                self.save()
                break
        self.commit(min(request.commit_index, previous + len(request.entries)))
        reply.success = True
        return reply

    # The store.

    def commit(self, index):
        while self.commit_index < index:
            self.commit_index += 1
            entry = self.log[self.commit_index]
            result = self.apply(entry) if entry.kind else None
            if waiter := self.waiting.get((self.commit_index, entry.term)):
                waiter.set_result(result)

    def apply(self, entry):
        last_sequence, last_result = self.sessions.get(entry.session, (0, None))
        if entry.session and entry.sequence <= last_sequence:
            return last_result
        current = self.values.get(entry.key, "")
        if entry.kind == "Put" or (entry.kind == "Cas" and current == entry.expected):
            self.values[entry.key] = entry.value
            result = store_pb2.Result(swapped=entry.kind == "Cas")
        else:
            result = store_pb2.Result(value=current)
        self.sessions[entry.session] = entry.sequence, result
        return result

    async def submit(self, kind, request):
        if self.leader == ME:
            names = "key", "value", "expected", "session", "sequence"
            self.append(peer_pb2.Entry(kind=kind, **{n: getattr(request, n) for n in names}))
            place = len(self.log) - 1, self.state.term
            waiter = self.waiting[place] = asyncio.get_running_loop().create_future()
            try:
                return await asyncio.wait_for(asyncio.shield(waiter), CLIENT_S)
            except TimeoutError:
                pass
            finally:
                del self.waiting[place]
        return store_pb2.Result(refused=True, hint=self.leader)

    async def Get(self, request, context):
        return await self.submit("Get", request)

    async def Put(self, request, context):
        return await self.submit("Put", request)

    async def Cas(self, request, context):
        return await self.submit("Cas", request)


async def main():
    replica, server = Replica(), grpc.aio.server()
    store_pb2_grpc.add_StoreServicer_to_server(replica, server)
    peer_pb2_grpc.add_ReplicaServicer_to_server(replica, server)
    server.add_insecure_port(f"[::]:{os.environ['PORT']}")
    await server.start()
    running = asyncio.create_task(replica.run())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, running.cancel)
    try:
        await running
    finally:
        await server.stop(1)


if __name__ == "__main__":
    asyncio.run(main())
