#!/bin/sh
# Does what Glovebox relies on in Postgres's own image, which also sets up a new database through a first server that
# listens on its socket alone.
set -eu
export PGDATA=/var/lib/postgresql/data PGUSER="${POSTGRES_USER:-postgres}"

if [ ! -f "$PGDATA/PG_VERSION" ]; then
  echo "$POSTGRES_PASSWORD" >/tmp/password
  # shellcheck disable=SC2086 # It holds several arguments.
  initdb --no-sync --username "$PGUSER" --pwfile /tmp/password ${POSTGRES_INITDB_ARGS-}
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
  postgres -c listen_addresses= &
  until pg_isready --quiet --dbname postgres; do sleep 0.2; done
  [ "$PGUSER" = postgres ] || psql --dbname postgres --command "CREATE DATABASE $PGUSER"
  kill -INT $!
  wait
fi
exec "$@"
