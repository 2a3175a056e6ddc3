"""The 22 queries of TPC-H, as pandas code and as SQL."""
