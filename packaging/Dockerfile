# From the repository's root: docker build -f packaging/Dockerfile -t kemory-server .
FROM python:3.14-slim AS build
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY kemory /source/kemory
COPY hosts /source/hosts
COPY hooks /source/hooks
RUN python -m venv /opt/kemory \
    && /opt/kemory/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[server,semantic]"

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home kemory && install -d -o kemory -m 700 /data
COPY --from=build /opt/kemory /opt/kemory
ENV PATH=/opt/kemory/bin:$PATH KEMORY_HOME=/data XDG_CACHE_HOME=/data/cache \
    KEMORY_SERVER_HOST=0.0.0.0 KEMORY_SERVER_PORT=8100
USER kemory
VOLUME /data
EXPOSE 8100
HEALTHCHECK --start-period=30s CMD python -c \
    "import urllib.request as u; u.urlopen('http://127.0.0.1:$KEMORY_SERVER_PORT/health/ready')"
CMD ["kemory", "server", "run"]
