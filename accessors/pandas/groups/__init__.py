"""What the methods of a groupby share: the groups, and the frames that are made from them."""
