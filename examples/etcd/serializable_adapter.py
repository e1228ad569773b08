"""The same adapter, but each member answers a Get from its own copy, which may be stale."""

import adapter

put, cas = adapter.put, adapter.cas


def get(node, request):
    return adapter.get(node, request, serializable=True)
