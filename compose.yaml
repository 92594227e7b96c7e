# Two servers on PostgreSQL and one volume. This file has not been run.
# Set ANTHROPIC_API_KEY, AGENT_KERNEL_SERVE_KEY and POSTGRES_PASSWORD, then: docker compose up
services:
  server:
    build: .
    init: true
    restart: unless-stopped
    deploy:
      replicas: 2
    ports:
      - 127.0.0.1:8787-8788:8787
    environment:
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?}
      AGENT_KERNEL_SERVE_KEY: ${AGENT_KERNEL_SERVE_KEY:?}
      AGENT_KERNEL_DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:?}@database/postgres
    volumes:
      - data:/data
    # Docker's defaults forbid the namespaces that bubblewrap makes for each session.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    stop_grace_period: 1m
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s

volumes:
  data:
  database:
