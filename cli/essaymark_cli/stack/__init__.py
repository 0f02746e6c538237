"""The local stack: Postgres, Redis, the API, workers and Flower, run without Docker."""
