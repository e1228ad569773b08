"""The bank, which the harness plays. It executes the orders that the server reports."""

from collections import Counter
from hashlib import sha256

from partita.kit import Client, parse
from partita.kit.trace import Report
from partita.v1.rpc_semantics.rpc_semantics_pb2 import Execute, Order, Outcome, Recall, Result

_QUICK_S = 0.001


def memo_of(receipt: str) -> str:
    """Returns the memo of the order for which the bank gave this receipt."""
    return receipt.rpartition("#")[0]


class Bank:
    """Executes an order as soon as its Execute is reported. Only the answer takes time."""

    def __init__(self, client: Client) -> None:
        self._client, self._server = client, client.nodes[0]
        self._params = client.scenario.params
        self._secret = client.stream("bank").below(2**31)
        self._balances = Counter[str]()
        self._filed: dict[str, Result] = {}
        self._executed_memos: set[str] = set()
        self._executions = 0

    def on_report(self, report: Report) -> None:
        if report.node != self._server:
            return
        if report.type == "Recall":
            filed = self._filed.get(parse(Recall, report.data).record)
            self._answer_later("Recalled", filed, _QUICK_S)
        elif report.type == "Execute":
            self._on_execute(parse(Execute, report.data))

    def _on_execute(self, asked: Execute) -> None:
        # Slow repeats would let a server that executes every copy fall ever further behind.
        takes_s = _QUICK_S if asked.order.memo in self._executed_memos else self._params["work"]
        result = self._execute(asked.order)
        if asked.record and self._params["atomic"]:
            self._filed[asked.record] = result
            self._answer_later("Executed", result, takes_s)
        else:
            self._answer_later("Executed", result, takes_s, file_as=asked.record)

    def _execute(self, order: Order) -> Result:
        self._executions += 1
        if order.memo:
            self._executed_memos.add(order.memo)
        digest = sha256(f"{self._secret}/{self._executions}".encode()).hexdigest()[:4]
        result = Result(receipt=f"{order.memo}#{self._executions}-{digest}")
        if self._balances[order.account] + order.amount < 0:
            result.error = "not enough money"
        else:
            self._balances[order.account] += order.amount
        result.balance = self._balances[order.account]
        return result

    def _answer_later(
        self, rpc: str, result: Result | None, after_s: float, file_as: str = ""
    ) -> None:
        """Files the result and answers after a while, unless the server crashes first."""
        crashes = self._client.fault_count(self._server, "crash")

        async def answer() -> None:
            await self._client.sleep(after_s)
            if crashes != self._client.fault_count(self._server, "crash"):
                return
            if file_as and result:
                self._filed[file_as] = result
            await self._client.call_if_up(self._server, rpc, Outcome(result=result))

        self._client.spawn(answer())
