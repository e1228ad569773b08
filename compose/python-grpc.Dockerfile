# `FROM partita-python-grpc`: Python with grpcio and its tools.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
# The libraries are also found by a program that sets a PYTHONPATH of its own.
# grpcio-tools adds an import path, after which protoc no longer defaults to `.`.
RUN set -e; mkdir -p /usr/local/bin; \
    site="$(python3 -c 'import site; print(site.getsitepackages()[0])')"; \
    mkdir -p "$site"; echo /opt/partita > "$site/partita.pth"; \
    command -v python || ln -s "$(command -v python3)" /usr/local/bin/python; \
    printf '%s\n' '#!/bin/sh' \
        'case " $*" in *" -I"* | *" --proto_path"*) ;; *) set -- -I. "$@" ;; esac' \
        'exec python3 -m grpc_tools.protoc "$@"' > /usr/local/bin/protoc; \
    chmod 755 /usr/local/bin/protoc
ENV PATH=${PATH}:/usr/local/bin
