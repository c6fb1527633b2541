"""From what is declared, remembered and seen, to steps. Nothing here asks a cloud."""
