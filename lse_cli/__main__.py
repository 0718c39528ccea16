from lse_cli.cli.main import main

main()
