# docs/kubernetes.md has the steps. Each `env` takes any setting of that service, such as GLOVEBOX_DEFAULT_TIMEOUT: 1h.

# Built from deploy/Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# Has the keys database-url, redis-url, encryption-keys, admin-key, s3-access-key and s3-secret-key.
secret: glovebox

objectStore:
  # Such as s3://bucket/prefix.
  url: ""
  endpoint: ""
  region: us-east-1

# For every service, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}

gateway:
  replicas: 2
  # For copies of templates and uploads.
  cacheMiB: 16384
  env: {}
  resources: {requests: {cpu: 250m, memory: 256Mi}}
  nodeSelector: {}
  tolerations: []

scheduler:
  replicas: 2
  env: {}
  resources: {requests: {cpu: 250m, memory: 256Mi}}
  nodeSelector: {}
  tolerations: []

agent:
  # Has the key token. The agents wait until it exists.
  joinSecret: glovebox-join
  # On each node, on XFS with reflinks.
  dataDir: /var/lib/glovebox-host
  # Kata's folder on each node, if it is installed there.
  kataDir: ""
  env: {}
  # Sandboxes run outside the pod, so these cover the agent alone, and Kubernetes does not count them.
  resources: {requests: {cpu: 250m, memory: 512Mi}}
  nodeSelector: {glovebox/host: "true"}
  tolerations: [{key: glovebox/host, operator: Exists}]

ingress:
  # The API's name. With none there is no Ingress.
  host: ""
  # A domain that is only for sandboxes' ports, each of which gets a name below it.
  serviceDomain: ""
  className: ""
  annotations: {}
  # A certificate for the host, and for the wildcard of the service domain.
  tlsSecret: ""
