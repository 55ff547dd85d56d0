# Copy env.example to .env and fill it in, then: docker compose up --detach
name: firstpass

services:
  firstpass:
    image: firstpass
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped
    # Longer than server.drain_secs.
    stop_grace_period: 40s
    depends_on:
      postgres:
        condition: service_healthy
        required: false

  postgres:
    profiles: [postgres]
    image: postgres:19-alpine
    environment:
      POSTGRES_USER: firstpass
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, firstpass]
      interval: 5s
      retries: 20
    restart: unless-stopped

  ollama:
    profiles: [ollama]
    image: ollama/ollama
    volumes:
      - ollama:/root/.ollama
    restart: unless-stopped

volumes:
  data:
  postgres:
  ollama:
