"""From the bytes of an event file to arrays of points."""
