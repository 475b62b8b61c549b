"""The values in a class map."""

NO_DATA = 0
CLASS_IDS = range(1, 240)
ADDED_ACTION_IDS = range(240, 255)
REJECT = 255

# A true class with no action of its own, so it never appears in a map and needs no value there.
SOMETHING_ELSE = 256
