"""How each primitive is scheduled on a GPU. Arguments are valid, and sizes are above zero."""
