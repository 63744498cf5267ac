"""This package keeps, delivers, exports and deletes calls, and is where staff read them."""
