"""Claims, their evidence, and the fast and deep judges."""
