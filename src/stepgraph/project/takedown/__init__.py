"""Take-down requests: finding every copy of an excluded page, and deleting it."""
