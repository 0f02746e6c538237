"""Ratings, final scores and the review queue in Postgres. The core holds their rules."""
