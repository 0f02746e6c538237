"""What goes in and what comes out: essays, prompts and results."""
