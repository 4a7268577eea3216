FROM python:3.12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements-dev.txt "/src[cluster]" \
    && useradd --create-home --uid 1000 loom \
    && install -d -o loom /data /projects
USER loom
ENV LOOM_HOME=/data
ENTRYPOINT ["loomweb"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8750", "--no-browser"]
