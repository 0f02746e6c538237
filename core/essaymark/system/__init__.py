"""What the program needs of its machine: settings, processes, files and downloads."""
