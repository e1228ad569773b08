"""`main.py MODULE CASE...` runs those cases, and prints a line for each thing that they observe."""

import importlib
import inspect
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from observing import SIMULATED

_SIDE_BY_SIDE = 12


def tell(name, text):
    sys.stdout.write(f"\n@{name} {text}\n")


def run(name, case):
    async def run_async():
        async for observed in case():
            tell(name, repr(observed))

    try:
        if inspect.isasyncgenfunction(case):
            import asyncio

            asyncio.run(run_async())
        else:
            for observed in case():
                tell(name, repr(observed))
    except Exception as error:
        tell(name, f"the case itself raised {error!r}")
        sys.excepthook(type(error), error, error.__traceback__)
    else:
        tell(name, "end")


module = importlib.import_module(sys.argv[1])
cases = {name: getattr(module, f"case_{name}") for name in sys.argv[2:]}
if SIMULATED:
    import grpc

    server = grpc.server(ThreadPoolExecutor(1))  # A run begins once its node listens.
    server.add_insecure_port(f"localhost:{os.environ['PORT']}")
    server.start()
    time.sleep(0.01)
    run(*cases.popitem())
    threading.Event().wait()
for name in [name for name, case in cases.items() if hasattr(case, "alone")]:
    run(name, cases.pop(name))
with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
    list(pool.map(run, cases, cases.values()))
os._exit(0)
