"""How fast `plg-crawler serve` turns configs into stored records."""
