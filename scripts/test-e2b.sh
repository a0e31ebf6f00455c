#!/usr/bin/env bash
# Usage: test-e2b.sh install | python [PYTEST ARGUMENT...] | js [NODE ARGUMENT...]
# Runs the tests of e2e/e2b, which drive E2B's own packages, against the stack that the environment names.
source "$(dirname "$0")/lib.sh"

export PATH=$PWD/.tools/conda/nodejs/bin:$PATH
suite=${1:-}
shift || true

if [[ $suite == install ]]; then
  scripts/install-python.sh e2b
  scripts/install-conda.sh nodejs
  cd e2e/e2b/js
  if ! cmp --silent package-lock.json node_modules/.installed; then
    say "Installing E2B's packages for JavaScript into e2e/e2b/js/node_modules"
    npm ci --no-audit --no-fund --loglevel error
    cp package-lock.json node_modules/.installed
  fi
  exit
fi

for name in E2B_API_URL E2B_SANDBOX_URL E2B_VOLUME_API_URL E2B_API_KEY; do
  [[ -n ${!name:-} ]] || die "$name is not set, so E2B's packages would call E2B's own service: source the stack's env file"
done
[[ -x .tools/python/e2b/bin/python && -d e2e/e2b/js/node_modules ]] || die "the packages are missing: run $0 install"
unset E2B_DEBUG {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

# The tests may run as root, and so write nothing into the checkout.
case $suite in
  python) cd e2e/e2b/python && exec ../../../.tools/python/e2b/bin/python -B -m pytest -q -p no:cacheprovider "$@" ;;
  # The packages' timers would keep Node waiting for a minute after the last test.
  js) cd e2e/e2b/js && exec node --test --test-force-exit --experimental-test-isolation=none --test-reporter=spec "$@" ;;
  *) die "usage: $0 install | python [ARGUMENT...] | js [ARGUMENT...]" ;;
esac
