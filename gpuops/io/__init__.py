"""Files and Arrow data to and from columns. Nothing here knows pandas."""
