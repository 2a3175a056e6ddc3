"""How each primitive is scheduled over CPU threads."""
