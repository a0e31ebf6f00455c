# Every Glovebox service. `make image` builds it from what `make build` left in bin/.
ARG BASE_IMAGE=debian:13-slim
FROM ${BASE_IMAGE}

COPY deploy/image/packages /usr/share/glovebox/
RUN apt-get update \
 && grep -v '^#' /usr/share/glovebox/packages | DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends \
 && rm -rf /var/lib/apt/lists/* \
 && echo 'glovebox:x:65532:65532::/var/lib/glovebox:/usr/sbin/nologin' >>/etc/passwd \
 && echo 'glovebox:x:65532:' >>/etc/group \
 && install -d -o glovebox -g glovebox -m 0700 /var/lib/glovebox \
 && ln -s /usr/lib/glovebox/gloveboxd /usr/local/bin/

# What changes least comes first.
COPY bin/base /usr/lib/glovebox/base
COPY bin/code /usr/lib/glovebox/code
COPY bin/vm /usr/lib/glovebox/vm
COPY bin/gvisor-bin /usr/lib/glovebox/gvisor-bin
COPY bin/runsc bin/glovebox-guest bin/gloveboxd /usr/lib/glovebox/
COPY LICENSE bin/THIRD-PARTY-NOTICES /usr/share/doc/glovebox/

# The agent alone must be run as root.
USER 65532:65532
ENTRYPOINT ["gloveboxd"]
