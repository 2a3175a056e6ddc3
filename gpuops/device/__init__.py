"""The device-wide primitives: each checks its input and calls the backend that holds it."""
