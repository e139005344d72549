from sesqui.cli import main

main()
