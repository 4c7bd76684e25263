"""References from the user's own pages to runs, phases, turns and timelines."""
