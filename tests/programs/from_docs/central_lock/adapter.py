"""Turns Acquire and Release into the course's Reserve and Finish."""

import printer_pb2
import printer_pb2_grpc

from partita.adapter import Flaw

receipts = {}


def acquire(node, request):
    job = printer_pb2.Job(owner=f"client-{node.id}")
    receipts[node.id] = printer_pb2_grpc.PrinterStub(node.channel).Reserve(job)


def release(node, request):
    if not printer_pb2_grpc.PrinterStub(node.channel).Finish(receipts[node.id]).ok:
        raise Flaw("Finish did not accept the receipt that Reserve gave")
