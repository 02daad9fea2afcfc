from demoforge._cli.main import main

main()
