"""The one way in which a call runs natively or goes to its library, and says why."""
