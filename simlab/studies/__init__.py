"""A package for each study: its `keys`, its work in `study`, and its `report`."""
