# Built twice: for the libraries, and on top of that for Partita's own node and hub.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
ENV PYTHONPATH=/opt/partita PYTHONHASHSEED=0
# Containers run as nobody. An image made from Debian's packages has no list of users yet.
RUN [ -s /etc/passwd ] || { \
    printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/tmp:/bin/sh > /etc/passwd; \
    printf '%s\n' root:x:0: nogroup:x:65534: > /etc/group; }
COPY lib /opt/partita
# Containers are read-only, so whatever is not compiled here is compiled at every start.
RUN python3 -c "import compileall, sys; compileall.compile_path(quiet=2, maxlevels=9)" \
    && chmod -R a+rX /opt/partita
