#!/usr/bin/env bash
# Gives the tests' engine, which can pull nothing, images under the names that docker-compose.yml and testenv use.
# They hold this machine's Postgres and Redis, conda-forge's SeaweedFS, and for Jaeger a server that logs requests.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
cd "$here/../../.."

root=$(mktemp -d -p "$GLOVEBOX_TEST_ENGINE_DIR")
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
umask 022
mkdir -p "$root"/{bin,etc,data,tmp,var/run/postgresql,var/lib/postgresql/data}
chmod 1777 "$root/tmp" "$root/var/run/postgresql"
printf '%s\n' root:x:0:0::/:/bin/sh postgres:x:70:70::/:/bin/sh >"$root/etc/passwd"
chown 70:70 "$root/var/lib/postgresql/data"

postgres=$(find /usr/lib/postgresql -mindepth 1 -maxdepth 1 | sort -V | tail -n 1)
programs=("$postgres"/bin/{postgres,initdb,pg_isready,psql,pg_dump,pg_restore} "$postgres"/lib/{plpgsql,dict_snowball}.so)
cp -rL --parents "${programs[@]}" "/usr/share/postgresql/${postgres##*/}"/{*.*,timezonesets,tsearch_data,extension} /usr/share/zoneinfo/{UTC,Etc} "$root"
cp -L "$(command -v busybox)" "$(command -v redis-server)" "$(command -v redis-cli)" .tools/conda/seaweedfs/bin/weed "$root/bin"
cp "$here/postgres-entrypoint.sh" "$root/bin"
{ ldd "${programs[@]}" "$root"/bin/* 2>/dev/null || true; } | grep -oP '\s\K/\S+(?= \()' | sort -u | xargs cp -L --parents -t "$root"
chroot "$root" /bin/busybox --install -s /bin

tar -c -C "$root" . | docker import --change "ENV PATH=/bin:$postgres/bin" - servers
derive() { printf '%s\n' 'FROM servers' "${@:2}" | docker build --quiet --tag "$1" -; }
derive postgres:17-alpine 'USER 70:70' 'STOPSIGNAL SIGINT' 'ENTRYPOINT ["postgres-entrypoint.sh"]' 'CMD ["postgres"]'
derive jaegertracing/jaeger:2.15.0 'STOPSIGNAL SIGKILL' 'CMD ["httpd", "-f", "-vv", "-p", "4318", "-h", "/data"]'
docker tag servers redis:7-alpine
docker tag servers chrislusf/seaweedfs:4.18

docker import .cache/test-base/rootfs.tar test-base
scripts/build-image.sh glovebox:local --build-arg BASE_IMAGE=test-base
