"""Section 3: open information extraction, by rules over dependency trees."""
