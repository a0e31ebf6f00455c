#!/usr/bin/env bash
# Writes .env in the current folder, with new secrets for docker-compose.yml.
set -euo pipefail

if [[ -e .env ]]; then
  echo "error: .env is already there, and an installation cannot be read without its secrets" >&2
  exit 1
fi
random_hex() { od -An -v -tx1 -N "$1" /dev/urandom | tr -d ' \n'; }
umask 077
cat >.env <<END
GLOVEBOX_ADMIN_KEY=gb_$(random_hex 20)
GLOVEBOX_ENCRYPTION_KEYS=$(random_hex 32)
POSTGRES_PASSWORD=$(random_hex 20)
REDIS_PASSWORD=$(random_hex 20)
S3_SECRET_KEY=$(random_hex 20)
END
echo "Wrote .env. Keep a copy: no backup can be used without it."
