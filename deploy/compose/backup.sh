#!/usr/bin/env bash
# Usage: backup.sh FOLDER. Saves the database and the object store of the Compose installation in a new folder.
set -euo pipefail

folder=${1:?name a new folder for the backup}
umask 077
mkdir -- "$folder"

# While the store is stopped its files are whole, and it neither gains nor loses an object that the dump names.
trap 'docker compose start s3' EXIT
docker compose stop s3
docker compose exec -T postgres pg_dump -U glovebox --format custom glovebox >"$folder/postgres.dump" </dev/null
# Not by tar in a container, whose output Docker would also write to its log.
docker cp "$(docker compose ps --all --quiet s3):/data/." - >"$folder/objects.tar"

# Written last, this also marks the backup as finished.
(cd -- "$folder" && sha256sum postgres.dump objects.tar >SHA256SUMS)
sync -- "$folder"/* "$folder"
