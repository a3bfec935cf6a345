# Build from the repository's root:  docker build -f deploy/Dockerfile -t knowledge-hub:3.0.0 .
FROM python:3.12-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0 && python -m venv /opt/kh
WORKDIR /source
COPY pyproject.toml requirements.lock deploy/extras.lock ./
RUN uv pip install --no-cache --compile-bytecode --python /opt/kh -r pyproject.toml --extra celery --extra kubernetes \
    --extra aws --extra docling --extra sftp --extra smb --extra webdav --extra imap -c requirements.lock -c extras.lock
COPY . .
RUN uv pip install --no-cache --compile-bytecode --python /opt/kh --no-deps .

FROM python:3.12-slim-bookworm
# Compose's relays run socat, and git sources git and ssh.
RUN apt-get update && apt-get install --yes --no-install-recommends socat git openssh-client \
    && rm -r /var/lib/apt/lists
# A named user, since Postgres's initdb insists on a passwd entry.
RUN useradd --uid 10001 --user-group --create-home kh \
    && install -d -o kh -g kh /hub /hub/.kh /home/kh/.cache /opt/dagster/dagster_home
COPY --from=build /opt/kh /opt/kh
COPY dagster.yaml /opt/dagster/dagster_home/
ENV PATH=/opt/kh/bin:$PATH KH_HOME=/hub DAGSTER_HOME=/opt/dagster/dagster_home PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /hub
CMD ["kh", "--help"]
