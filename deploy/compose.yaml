# A team server. docs/deployment.md says what goes in .env.
x-loomweb: &loomweb
  build: ..
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    LOOMWEB_PROJECT_ROOTS: /projects
    LOOMWEB_DATABASE_URL: postgresql://loom:${POSTGRES_PASSWORD:?}@postgres/loom
    LOOMWEB_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis
    LOOMWEB_PROXIES: "*" # no port of these is published, so only the proxy brings requests
  volumes:
    - data:/data
    - ${PROJECTS:?}:/projects
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *loomweb
    command: [serve, --host, 0.0.0.0, --port, "8750", --no-browser]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8750/readyz', trust_env=False).raise_for_status()"]
      interval: 10s
      start_period: 60s
  worker:
    <<: *loomweb
    command: [worker]
    # Docker's default profiles forbid the namespaces that bubblewrap needs.
    # An Ubuntu 24.04 host restricts unconfined programs too: load bwrap.apparmor there.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  proxy:
    image: nginx:1
    restart: unless-stopped
    ports: ["443:443"]
    depends_on: [web]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./certs:/etc/nginx/certs:ro
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: loom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=loom]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]

volumes:
  data:
  database:
