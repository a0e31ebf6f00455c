# Added to docker-compose.yml, this has the gateway serve HTTPS.
services:
  gateway:
    environment:
      GLOVEBOX_TLS_CERT_FILE: /etc/glovebox/tls/cert.pem
      GLOVEBOX_TLS_KEY_FILE: /etc/glovebox/tls/key.pem
    volumes:
      # The folder and not its files, so that replaced ones are seen.
      - type: bind
        source: ${GLOVEBOX_TLS_DIR:?name the folder with cert.pem and key.pem}
        target: /etc/glovebox/tls
        read_only: true
        bind: {create_host_path: false}
    healthcheck:
      # The certificate is for another name than this.
      test: [CMD, curl, -fsS, --noproxy, "*", --insecure, "https://127.0.0.1:8080/readyz"]
