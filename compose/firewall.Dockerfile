# Sets the firewall rules of direct mode.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
COPY firewall_agent.py /opt/firewall_agent.py
RUN chmod a+r /opt/firewall_agent.py && nft --version
