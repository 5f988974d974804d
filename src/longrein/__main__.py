from longrein._cli.main import main

main()
