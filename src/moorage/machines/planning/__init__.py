"""From what is declared and what the clouds hold, to steps. No I/O."""
