"""Writing features in e-rater's groups, measured on one analysed essay."""
