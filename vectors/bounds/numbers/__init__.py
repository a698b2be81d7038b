"""Numbers whose codes are intervals, on which the twin's algorithms and a user's function run unchanged."""
