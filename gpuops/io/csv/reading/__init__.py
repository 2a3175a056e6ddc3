"""CSV files, which are read in blocks of whole rows and parsed on either backend."""
