#!/usr/bin/env bash
# Usage: install-python.sh NAME... Makes the virtual environment .tools/python/NAME from scripts/python/NAME.txt, unless
# it is up to date. A list pins every package as name==version, dependencies included, since nothing else is installed.
# The packages' wheels are kept in the environment's wheels/, from which a test can install with no index.
source "$(dirname "$0")/lib.sh"

python3 -c 'import ensurepip' 2>/dev/null || scripts/install-packages.sh python3-venv
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || die "the tools need Python 3.11 or later, and this is $(python3 -V)"

mkdir -p .tools/python
# An environment holds its own path, which must not lead through a link that may go.
home=$(realpath .tools/python)
exec 9>"$home/.lock"
flock 9

for name in "$@"; do
  list=scripts/python/$name.txt
  venv=$home/$name
  [[ -f $list ]] || die "there is no $list"
  wanted=$(python3 -VV && echo "$venv" && cat "$list")
  [[ -x $venv/bin/python && $(cat "$venv/installed" 2>/dev/null) == "$wanted" ]] && continue

  say "Installing the Python packages of $list into .tools/python/$name"
  python3 -m venv --clear "$venv"
  pip=("$venv/bin/python" -m pip --disable-pip-version-check)
  "${pip[@]}" wheel --quiet --no-deps --wheel-dir "$venv/wheels" --requirement "$list"
  "${pip[@]}" install --quiet --no-deps --no-index "$venv"/wheels/*.whl
  problems=$("${pip[@]}" check) || die "$list is incomplete: $problems"
  echo "$wanted" >"$venv/installed"
done
