"""Runs the Python statements in a client's Get, and answers with the value of the last one."""

import ast
import os
from concurrent import futures

import grpc
from inspector_pb2 import Request, Result

NAMES = {"__file__": __file__}
exec("import os, signal, socket, subprocess, sys, time; from pathlib import Path", NAMES)


def get(request, context):
    *first, last = ast.parse(request.value).body
    try:
        exec(compile(ast.Module(first, []), "order", "exec"), NAMES)
        value = eval(compile(ast.Expression(last.value), "order", "eval"), NAMES)
    except Exception as error:
        value = type(error).__name__
    return Result(value=repr(value))


server = grpc.server(futures.ThreadPoolExecutor(4))
handler = grpc.unary_unary_rpc_method_handler(get, Request.FromString, Result.SerializeToString)
server.add_generic_rpc_handlers(
    [grpc.method_handlers_generic_handler("partita.v1.store.Store", {"Get": handler})]
)
server.add_insecure_port(os.environ.get("LISTEN") or f"[::]:{os.environ['PORT']}")
server.start()
server.wait_for_termination()
