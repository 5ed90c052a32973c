"""How fast `plg-crawler crawl` is, and in how much memory."""
