FROM python:3.13-slim AS build
ARG EXTRAS=postgres,temporal
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY src src
RUN python -m venv /opt/pilothouse
RUN /opt/pilothouse/bin/pip install --no-cache-dir --constraint requirements.lock ".[$EXTRAS]"

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home pilothouse && install -d -o pilothouse -m 700 /data
COPY --from=build /opt/pilothouse /opt/pilothouse
ENV PATH=/opt/pilothouse/bin:$PATH PILOTHOUSE_HOME=/data/home PILOTHOUSE_CACHE=/data/cache HF_HOME=/data/hub
USER 10001
WORKDIR /project
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz', timeout=4)"]
ENTRYPOINT ["pilothouse"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
