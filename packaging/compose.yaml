# See docs/server.md. Needs POSTGRES_PASSWORD, in the environment or in packaging/.env.
name: kemory

services:
  server:
    build:
      context: ..
      dockerfile: packaging/Dockerfile
    environment:
      KEMORY_DATABASE_URL: postgresql://kemory@postgres/kemory
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:8100:8100 # For a TLS proxy on this machine.
    volumes:
      - state:/data
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: kemory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kemory]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  state:
  postgres:
