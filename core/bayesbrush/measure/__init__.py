"""What a map says: areas, regions, objects and volumes."""
