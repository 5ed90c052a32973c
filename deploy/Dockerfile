# One image for the code server, the daemon, the UI and the workers. Build from the checkout's root.
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY plg_crawler_assets plg_crawler_assets
# pip compiles the bytecode, without which every run costs twice the CPU.
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt '.[celery,crawler]'

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 plg && install -d -o plg /opt/dagster
COPY --from=build /opt/venv /opt/venv
COPY deploy/dagster.yaml deploy/workspace.yaml /opt/dagster/
ENV PATH=/opt/venv/bin:$PATH \
    DAGSTER_HOME=/opt/dagster \
    DAGSTER_DISABLE_TELEMETRY=1 \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /opt/dagster
CMD ["plg-crawler", "--help"]
