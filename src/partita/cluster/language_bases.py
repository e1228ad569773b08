"""Defines `partita-go` and `partita-java`, on which a gRPC program builds with no network."""

from partita.cluster.bases import DEBIAN, Base, Recipe
from partita.model.shipped import shipped

_JAVA = Base(
    DEBIAN,
    (
        *("default-jdk-headless", "findutils", "libgrpc-java", "libguava-java", "libnetty-java"),
        *("libgeronimo-annotation-1.3-spec-java", "libgoogle-common-protos-java"),
        *("libgoogle-gson-java", "libperfmark-java", "libprotobuf-java", "protobuf-compiler"),
        *("protobuf-compiler-grpc-java-plugin", "libprotobuf-dev", "grep", "sed"),
        "libc-bin",  # Without its C.UTF-8 locale, Java reads source files as ASCII.
    ),
)
# Debian 12 has Go 1.19, whose loop variables mean something else than in today's code, and a gRPC
# that today's generated code does not compile with.
_GO = Base(
    "debian:trixie-slim",
    (
        *("golang-go", "golang-google-grpc-dev", "protoc-gen-go", "protoc-gen-go-grpc"),
        *("golang-github-google-uuid-dev", "golang-golang-x-sync-dev", "protobuf-compiler"),
        *("libprotobuf-dev", "ca-certificates", "findutils", "grep", "make", "sed"),
    ),
    release="trixie",
    unwanted=(
        "usr/share/gocode/src/cloud.google.com",
        "usr/share/gocode/src/google.golang.org/api",
    ),
)
BASES = (_GO, _JAVA)


def recipes() -> tuple[Recipe, ...]:
    return _recipe("go", _GO, "go.sh"), _recipe("java", _JAVA, "Warm.java")


def _recipe(name: str, base: Base, file: str) -> Recipe:
    """Returns a language's recipe. `file` is the one in compose/ that the Dockerfile copies."""
    data = (shipped("compose") / file).read_text(encoding="utf-8").encode()  # With Unix's newlines.
    message = f"Building partita-{name} (once)"
    return Recipe(name, f"{name}.Dockerfile", [base.tag, data], base.get, message, {file: data})
