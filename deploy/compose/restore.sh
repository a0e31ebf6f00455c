#!/usr/bin/env bash
# Usage: restore.sh FOLDER. Fills an empty Compose installation from what backup.sh saved, and starts it.
set -euo pipefail

folder=${1:?name the folder of the backup}
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
in_postgres() { docker compose exec -T postgres "$@" -U glovebox -d glovebox; }
in_store() { docker compose run --rm --no-deps -T --entrypoint "$1" s3 "${@:2}"; }

(cd -- "$folder" && sha256sum --check --quiet SHA256SUMS) || die "the backup in $folder is unfinished or damaged"
docker compose up --detach --wait --no-recreate postgres
tables=$(in_postgres psql -Atc "SELECT tablename FROM pg_tables WHERE schemaname = 'public'" </dev/null)
objects=$(in_store find /data -type f </dev/null)
[[ -z $tables$objects ]] || die "this installation has data; 'docker compose down --volumes' deletes it for good"

in_store tar -x -C /data <"$folder/objects.tar"
# Hosts' roles are not in a dump. Glovebox makes them again, with their rights.
in_postgres pg_restore --single-transaction --no-owner --no-privileges <"$folder/postgres.dump"
docker compose up --detach --wait
