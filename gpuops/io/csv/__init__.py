"""CSV files, to and from columns."""
