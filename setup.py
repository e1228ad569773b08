"""Builds the package: compiles the contracts and maps the data folders into it."""

from importlib import resources
from pathlib import Path

from grpc_tools import protoc
from setuptools import find_namespace_packages, find_packages, setup

DATA_PACKAGES = {
    "partita_compose": "compose",
    "partita_protos": "protos",
    "partita_references": "services",
    "partita_scenarios": "scenarios",
}


def compile_contracts() -> None:
    include = resources.files("grpc_tools") / "_proto"
    contracts = sorted(path.as_posix() for path in Path("protos").rglob("*.proto"))
    options = ["-Iprotos", f"-I{include}", "--python_out=src", "--pyi_out=src"]
    if protoc.main(["protoc", *options, *contracts]) != 0:
        raise SystemExit("protoc could not compile the contracts")
    for module in Path("src/partita/v1").rglob("*_pb2.py"):
        for folder in module.relative_to("src").parents[:-2]:
            Path("src", folder, "__init__.py").touch()


compile_contracts()
setup(
    package_dir={"partita": "src/partita", **DATA_PACKAGES},
    packages=[
        *find_packages("src"),
        *DATA_PACKAGES,
        *(
            f"{package}.{name}"
            for package, folder in DATA_PACKAGES.items()
            for name in find_namespace_packages(folder, exclude=["*__pycache__"])
        ),
    ],
    package_data={
        "": [
            "*.pyi",
            "py.typed",
            "*.proto",
            "*.yaml",
            "*.json",
            "*.j2",
            "*Dockerfile",
            "*.sh",
            "*.java",
            "*.md",
            "handouts/*.md",
            "templates/**/*",
        ]
    },
)
