# One image for the API, the workers, Flower and the migration. Build it from the repository's root.
FROM python:3.12-slim AS build

ENV ESSAYMARK_CACHE=/var/cache/essaymark
COPY . /source
# With Postgres's tools in the image, `backup` and `restore` need no download.
RUN python -m venv /opt/essaymark \
    && /opt/essaymark/bin/pip install --no-cache-dir /source \
    && /opt/essaymark/bin/python -c \
        "from essaymark.system.downloads import server_programs; server_programs()" \
    && /opt/essaymark/bin/python -c \
        "from essaymark.analysis.analyser import Analyser; Analyser()" \
    && mkdir /var/cache/essaymark/encoders

FROM python:3.12-slim

RUN useradd --uid 10001 --create-home --home-dir /var/lib/essaymark essaymark
COPY --from=build /opt/essaymark /opt/essaymark
# Commands write to the cache, and deep models download their weights to its `encoders` folder.
COPY --from=build --chown=10001:10001 /var/cache/essaymark /var/cache/essaymark
ENV PATH=/opt/essaymark/bin:$PATH \
    ESSAYMARK_CACHE=/var/cache/essaymark \
    ESSAYMARK_HOME=/var/lib/essaymark \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1
USER 10001
WORKDIR /var/lib/essaymark
EXPOSE 8000
CMD ["python", "-m", "essaymark_api", "--host", "0.0.0.0", "--port", "8000"]
