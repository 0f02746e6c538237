"""People in the loop: policies, final scores, the review queue, drift and running agreement."""
