"""The commands, by job. Each imports what is slow to load as it runs, so help is instant."""
