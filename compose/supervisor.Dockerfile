# Holds /opt/supervisor, which becomes a volume in each container of an ordinary program.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
COPY lib /opt/source
RUN PYTHONPATH=/opt/source python3 -S -m partita.cluster.supervisor.bundle /opt/supervisor
