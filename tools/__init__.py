"""Programs for developers, which pick the cases of level 1 and measure them with mutants."""
