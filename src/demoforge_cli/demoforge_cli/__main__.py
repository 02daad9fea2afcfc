from demoforge_cli.main import main

main()
