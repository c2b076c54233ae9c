# Debian, since the Temporal SDK ships no binary for Alpine's musl.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# The SDK's native side takes its TLS roots from the system.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node --group=node /data
ENV NODE_ENV=production
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
# The user "node". Kubernetes can verify runAsNonRoot only for a number.
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
