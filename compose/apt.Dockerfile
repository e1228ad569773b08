# Debian's official image, with some of its packages.
ARG BASE
FROM ${BASE}
ARG PACKAGES
ARG UNWANTED
LABEL partita.image=1
ENV LANG=C.UTF-8
# Slim images lack a folder that Java's package scripts expect.
RUN mkdir -p /usr/share/man/man1 && apt-get update -q \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/* ${UNWANTED}
