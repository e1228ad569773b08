# An interpreter of the host, where its version's official image cannot be pulled.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
ENV PATH=/opt/python/bin:${PATH} LD_LIBRARY_PATH=/opt/python/lib
COPY python /opt/python
RUN chmod -R a+rX /opt/python && python3 -c "import asyncio, ctypes, ssl, zlib"
