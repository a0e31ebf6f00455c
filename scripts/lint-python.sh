#!/usr/bin/env bash
# Checks the style of all Python in the repository, and the types of the source that mypy.ini names.
source "$(dirname "$0")/lib.sh"

scripts/install-python.sh sdk
python=.tools/python/sdk/bin/python
status=0
$python -m ruff check --quiet || status=1
$python -m ruff format --check --quiet || status=1
$python -m mypy || status=1
exit $status
