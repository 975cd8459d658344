"""Files to and from the nouns of `enzemble.model`."""
