"""One module for each kind of rate law. Each defines a subclass `Law` of `RateLaw`."""
