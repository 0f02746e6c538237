"""The JSON routes. Each checks its caller, calls the store and replies."""
