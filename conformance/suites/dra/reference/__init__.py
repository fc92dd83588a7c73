"""A correct DRA driver for imaginary widgets, on every wire version. driver.py is the part to learn from."""
