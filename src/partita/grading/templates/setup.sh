#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
source=/autograder/source

# Beside the system's own python3, which Gradescope needs as it is.
if ! command -v python3.11 >/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3.11
fi

# Student code runs as another user, who may read these libraries and nothing in /autograder.
mkdir -p /opt/partita
cp -R "$source/lib/any/." "$source/lib/$(uname -m)/." /opt/partita
python3.11 -m compileall -qq /opt/partita || true
chmod -R a+rX,go-w /opt/partita
chmod go-rwx "$source"
