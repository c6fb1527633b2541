"""The code behind `lab/hosts`. Standard library only: it runs before anything is installed."""
