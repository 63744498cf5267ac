# Any Debian-based image with Python 3.11 or later as `python3` will do.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# With every extra, any built-in can be turned on from the YAML alone.
ARG EXTRAS=all
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY skills skills
RUN python3 -m venv /opt/offhook \
    && /opt/offhook/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"
# Document search's models. An image built without them downloads them when they are first needed.
RUN /opt/offhook/bin/python -c \
    "from offhook_skills.native_vector_search import model_files; model_files.install_default_model()" \
    || echo "WARNING: the embedding models could not all be downloaded into this image." >&2

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home offhook \
    && install --directory --owner offhook --group offhook --mode 700 /data
COPY --from=build /opt/offhook /opt/offhook
WORKDIR /app
COPY --chown=10001:10001 config config
ENV PATH=/opt/offhook/bin:${PATH} PYTHONUNBUFFERED=1 HOME=/data OFFHOOK_DATA_DIR=/data PORT=3000
USER 10001:10001
VOLUME /data
EXPOSE 3000
# Not /ready: a server whose database is down still answers calls.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python3", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); c.request('GET', '/health'); assert c.getresponse().status == 200"]
CMD ["offhook", "serve", "--host", "0.0.0.0"]
