"""Ratings, final scores and the review queue in Postgres. `essaymark.review` holds their rules."""
