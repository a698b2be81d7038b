"""Writing Cairo source, Scarb packages, and the arguments of runners."""
