from votary.cli import main

main()
