"""The harness's own part: the bank that executes what the server asks it to."""

from collections import Counter
from hashlib import sha256

from partita.kit import Client, Fault, NodeDown, parse
from partita.kit.trace import Report
from partita.v1.rpc_semantics.rpc_semantics_pb2 import Execute, Order, Outcome, Recall, Result

_QUICK_S = 0.001


def memo_of(receipt: str) -> str:
    return receipt.rpartition("#")[0]


class Bank:
    """An order takes effect as its Execute is heard. Only the answer takes time."""

    def __init__(self, client: Client) -> None:
        self._client, self._server = client, client.nodes[0]
        self._params = client.scenario.params
        self._secret = client.stream("bank").below(2**31)
        self._balances = Counter[str]()
        self._files: dict[str, Result] = {}
        self._memos: set[str] = set()
        self._executions = self._crashes = 0

    def hear_fault(self, fault: Fault) -> None:
        self._crashes += fault.kind == "crash" and fault.node == self._server

    def hear_report(self, report: Report) -> None:
        if report.node != self._server:
            return
        if report.type == "Recall":
            filed = self._files.get(parse(Recall, report.data).record)
            self._client.spawn(self._answer("Recalled", filed, "", _QUICK_S, self._crashes))
        elif report.type == "Execute":
            asked = parse(Execute, report.data)
            # Slow repeats would let a server that executes every copy fall ever further behind.
            takes_s = _QUICK_S if asked.order.memo in self._memos else self._params["work"]
            result, unfiled = self._execute(asked.order), asked.record
            if unfiled and self._params["atomic"]:
                self._files[unfiled], unfiled = result, ""
            self._client.spawn(self._answer("Executed", result, unfiled, takes_s, self._crashes))

    def _execute(self, order: Order) -> Result:
        self._executions += 1
        if order.memo:
            self._memos.add(order.memo)
        seal = sha256(f"{self._secret}/{self._executions}".encode()).hexdigest()[:4]
        result = Result(receipt=f"{order.memo}#{self._executions}-{seal}")
        if self._balances[order.account] + order.amount < 0:
            result.error = "not enough money"
        else:
            self._balances[order.account] += order.amount
        result.balance = self._balances[order.account]
        return result

    async def _answer(
        self, rpc: str, result: Result | None, unfiled: str, after_s: float, crashes: int
    ) -> None:
        await self._client.sleep(after_s)
        if crashes != self._crashes:
            return
        if unfiled and result:
            self._files[unfiled] = result
        try:
            await self._client.call(self._server, rpc, Outcome(result=result))
        except NodeDown:
            return


def attend(client: Client) -> None:
    bank = Bank(client)
    client.listeners.append(bank.hear_report)
    client.watch(bank.hear_fault)
