# The service, as docs/service.md describes it. This file has not been built or run.
FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm pack --pack-destination /tmp

FROM node:22-bookworm-slim
# What is installed here is also what the sessions' commands find.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git python3 python3-pip socat \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /usr/local/lib/service
RUN --mount=from=build,source=/tmp,target=/packed npm install --ignore-scripts /packed/agent-kernel-*.tgz bullmq@6 pg@8 \
  && ln -s "$PWD/node_modules/.bin/agent-kernel" /usr/local/bin/ \
  && install -d -o node -g node /data

USER node
VOLUME /data
EXPOSE 8787
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8787/health"]
ENTRYPOINT ["agent-kernel"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/data"]
