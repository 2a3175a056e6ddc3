"""Expression and plan nodes, and running them. An eager call is a plan of one step."""
