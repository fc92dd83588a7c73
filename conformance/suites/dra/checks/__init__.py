"""The rules, one topic a file. Most have a case for each wire version, and run on those that the driver serves."""
