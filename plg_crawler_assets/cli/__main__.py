from plg_crawler_assets.cli import main

main()
