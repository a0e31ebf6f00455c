#!/usr/bin/env bash
# Usage: run-s3.sh DIR IP:PORT. Becomes a SeaweedFS server for tests, which keeps its data in DIR and serves S3 at the
# address to the holder of GLOVEBOX_S3_ACCESS_KEY and GLOVEBOX_S3_SECRET_KEY. The first write makes a bucket,
# and later ones wait until the server is 15 seconds old.
# Its other parts check no key, so they listen on loopback alone, on the next seven ports. They leave sockets named
# /tmp/seaweedfs-*-grpc-PORT.sock, so servers in different network namespaces need different ports too.
dir=$(realpath -m "${1:?name a folder}")
source "$(dirname "$0")/lib.sh"

address=${2:?name an address}
ip=${address%:*} port=${address##*:}
inner=127.0.0.1
[[ $ip == 127.* ]] && inner=$ip

scripts/install-conda.sh seaweedfs
weed=$PWD/.tools/conda/seaweedfs/bin/weed
mkdir -p "$dir"
cd "$dir"
umask 077
printf '{"identities": [{"name": "glovebox", "credentials": [{"accessKey": "%s", "secretKey": "%s"}], "actions": ["Admin"]}]}\n' \
  "${GLOVEBOX_S3_ACCESS_KEY:?}" "${GLOVEBOX_S3_SECRET_KEY:?}" >s3.json

exec env -i "$weed" -logtostderr server -dir . -ip "$inner" -master.telemetry=false \
  -master.peers none -master.volumeSizeLimitMB 1024 -master.port $((port + 1)) -master.port.grpc $((port + 2)) \
  -volume.max 64 -volume.minFreeSpace 256MiB -volume.preStopSeconds 0 -volume.port $((port + 3)) -volume.port.grpc $((port + 4)) \
  -filer.localSocket filer.sock -filer.port $((port + 5)) -filer.port.grpc $((port + 6)) \
  -s3 -s3.config s3.json -s3.iam=false -s3.localSocket s3.sock -s3.ip.bind "$ip" -s3.port "$port" \
  -s3.port.grpc $((port + 7)) -s3.port.iceberg 0
