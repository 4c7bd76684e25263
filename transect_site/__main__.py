from transect_site.cli import main

main()
