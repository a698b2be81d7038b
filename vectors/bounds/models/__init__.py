"""A model as the subject of a search: an interval for each element, carried through the calls of its plan."""
