from contextlib import closing
from http.client import HTTPConnection


def ask(node, method, key, value=None):
    with closing(HTTPConnection(node.host, node.port, timeout=30)) as connection:
        connection.request(method, f"/keys/{key}", value)
        return connection.getresponse().read().decode()


def get(node, request):
    return {"value": ask(node, "GET", request.key)}


def put(node, request):
    ask(node, "PUT", request.key, request.value.encode())
