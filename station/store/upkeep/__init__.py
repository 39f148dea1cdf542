"""What is done to a record as a whole: check, copy, upgrade, and erase a patient from it."""
