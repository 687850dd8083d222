# Build from the repository's root: docker build -f deploy/Dockerfile -t keepyard .
FROM node:22.20.0-bookworm-slim AS node

FROM python:3.11.14-slim-bookworm AS build
# Building the package bundles the web app's libraries with npm.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s /usr/local/lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && python -m venv --without-pip /opt/keepyard
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY migrations migrations
COPY server server
# Set to "semantic" for search by meaning.
ARG EXTRAS=""
# The package builds without those libraries if npm fails, but an image should not.
RUN pip --python /opt/keepyard install --no-cache-dir --constraint requirements.lock ".${EXTRAS:+[$EXTRAS]}" \
    && test -f /opt/keepyard/lib/python3.11/site-packages/keepyard/web/static/vendor/licences.txt

FROM python:3.11.14-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git jq openssh-client pandoc tini \
        fonts-dejavu-core weasyprint \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 keepyard \
    && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /cache --no-create-home keepyard \
    && install -d -o keepyard -g keepyard -m 0700 /data /cache /secrets
COPY --from=build /opt/keepyard /opt/keepyard
COPY --chmod=0755 deploy/keepyard-ready deploy/keepyard-secrets /usr/local/bin/
ENV PATH="/opt/keepyard/bin:$PATH" \
    KEEPYARD_DATA=/data \
    KEEPYARD_CACHE=/cache \
    KEEPYARD_HOST=0.0.0.0 \
    KEEPYARD_FIRST_ADMIN_PATH=/data/first-admin.txt
USER 10001:10001
VOLUME ["/data", "/cache"]
EXPOSE 8420
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["keepyard-ready"]
# Tini collects the processes that git and bubblewrap leave behind.
ENTRYPOINT ["tini", "-s", "--", "keepyard"]
CMD ["serve"]
