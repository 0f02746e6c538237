# One image for the API, the workers, Flower and the migration. Build it from the repository's root.
FROM python:3.12-slim AS build

ENV ESSAYMARK_CACHE=/opt/essaymark/cache
COPY . /source
RUN python -m venv /opt/essaymark \
    && /opt/essaymark/bin/pip install --no-cache-dir /source \
    && /opt/essaymark/bin/python -c "from essaymark.downloads import language_model; language_model()"

FROM python:3.12-slim

RUN useradd --uid 10001 --create-home --home-dir /var/lib/essaymark essaymark
COPY --from=build /opt/essaymark /opt/essaymark
ENV PATH=/opt/essaymark/bin:$PATH \
    ESSAYMARK_CACHE=/opt/essaymark/cache \
    ESSAYMARK_HOME=/var/lib/essaymark \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1
USER 10001
WORKDIR /var/lib/essaymark
EXPOSE 8000
CMD ["python", "-m", "essaymark_api", "--host", "0.0.0.0", "--port", "8000"]
