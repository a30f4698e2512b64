# The template `base` of the `docker` provider, which builds it on first use. Debian's own Node is
# too old for the coding agents, so it starts from Node's image of Debian.
FROM docker.io/library/node:22-bookworm-slim
ARG PACKAGES="ca-certificates curl git procps python3 python3-pip python3-venv sudo"
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $PACKAGES \
 && rm -rf /var/lib/apt/lists/* /usr/lib/python3*/EXTERNALLY-MANAGED \
 && userdel --remove "$(id -nu 1000)" \
 && useradd --no-create-home --uid 1000 --shell /bin/bash user \
 && install --directory --owner user --group user /home/user \
 && echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' > /etc/sudoers.d/user \
 && echo 'Defaults !fqdn' >> /etc/sudoers.d/user
ENV LANG=C.UTF-8
