# One container, on SQLite. See docs/containers.md.
name: pilothouse
services:
  server:
    build:
      context: ..
      args:
        EXTRAS: ${EXTRAS:-postgres,temporal}
    init: true
    restart: unless-stopped
    stop_grace_period: 40s
    ports: ["127.0.0.1:8000:8000"]
    environment:
      PILOTHOUSE_ADMIN_KEY: ${PILOTHOUSE_ADMIN_KEY:-}
    volumes:
      - ${PROJECT:?Set PROJECT to the full path of the folder with pilothouse.yaml}:/project:ro
      - data:/data
volumes:
  data:
