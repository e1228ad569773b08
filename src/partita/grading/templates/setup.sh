#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
source=/autograder/source
python="python$(cat "$source/python-version")"
export DEBIAN_FRONTEND=noninteractive

# Beside the system's own python3, which Gradescope needs as it is.
if ! command -v "$python" >/dev/null; then
  apt-get update
  # Ubuntu 22.04 has 3.11 itself. Later versions come from the deadsnakes archive.
  if [ -z "$(apt-cache search --names-only "^$python\$")" ]; then
    apt-get install --yes software-properties-common
    add-apt-repository --yes ppa:deadsnakes/ppa
  fi
  apt-get install --yes --no-install-recommends "$python"
fi

# Student code runs as another user, who may read these libraries and nothing in /autograder.
mkdir -p /opt/partita
cp -R "$source/lib/any/." "$source/lib/$(uname -m)/." /opt/partita
"$python" -m compileall -qq /opt/partita || true
chmod -R a+rX,go-w /opt/partita
chmod go-rwx "$source"

# An autograder that cannot start fails now, before the instructor, and not before each student.
PYTHONPATH=/opt/partita "$python" -P -c \
  "import partita.grading.exam, partita.grading.hosted, partita.grading.program_exam, partita.sim.programs.backend"
