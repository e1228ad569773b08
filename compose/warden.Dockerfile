# Sets the firewall rules of direct mode.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
COPY warden.py /opt/warden.py
RUN chmod a+r /opt/warden.py && nft --version
