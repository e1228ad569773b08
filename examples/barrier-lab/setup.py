"""Compiles the contracts as the package is built."""

from importlib import resources
from pathlib import Path

from grpc_tools import protoc
from setuptools import setup

include = resources.files("grpc_tools") / "_proto"
contracts = [path.as_posix() for path in Path("barrier_lab").glob("*.proto")]
if protoc.main(["protoc", "-I.", f"-I{include}", "--python_out=.", "--pyi_out=.", *contracts]):
    raise SystemExit("protoc could not compile the contracts")
setup()
