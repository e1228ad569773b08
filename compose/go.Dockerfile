# `FROM partita-go`: Go, protoc with its two plugins, and gRPC's modules, compiled in advance.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
ENV PATH=/opt/go/bin:${PATH} GOTOOLCHAIN=local CGO_ENABLED=0
COPY go.sh /opt/go/bin/go
# Debian's go.mod files ask for modules that only their tests need, so each gets a plain one.
# Go trims and touches old cache entries, which a date in the future prevents.
RUN set -e; chmod a+rx /opt/go/bin/go; \
    for module in google.golang.org/grpc google.golang.org/protobuf \
        google.golang.org/genproto/googleapis/rpc github.com/golang/protobuf \
        github.com/google/uuid golang.org/x/net golang.org/x/sync golang.org/x/sys \
        golang.org/x/text; \
    do printf 'module %s\ngo 1.21\n' "$module" > "/usr/share/gocode/src/$module/go.mod"; \
        echo "$module" >> /opt/go/modules; done; \
    mkdir /tmp/warm; cd /tmp/warm; printf 'module warm\ngo 1.21\n' > go.mod; \
    GOCACHE=/opt/go/cache go build flag log/slog math/rand/v2 encoding/gob os/signal maps \
        google.golang.org/grpc google.golang.org/grpc/health google.golang.org/grpc/reflection \
        github.com/google/uuid golang.org/x/sync/errgroup \
        google.golang.org/protobuf/encoding/protojson google.golang.org/protobuf/types/known/emptypb; \
    cd /; rm -rf /tmp/* /opt/go/cache/trim.txt; \
    find /opt/go/cache -type f -exec touch -d 2100-01-01 {} +; chmod -R a+rX /opt/go
