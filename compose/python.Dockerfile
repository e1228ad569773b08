# An interpreter of the host, where its version's official image cannot be pulled.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
ENV PATH=/opt/python/bin:${PATH}
COPY python /opt/python
# A build by pyenv looks for libpython where it lay on the host, and then in /usr/lib.
RUN set -e; chmod -R a+rX /opt/python; \
    for library in /opt/python/lib/libpython*; \
    do [ ! -e "$library" ] || ln -sf "$library" /usr/lib/; done; \
    python3 -c "import asyncio, ctypes, ssl, zlib"
