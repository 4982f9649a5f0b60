from rejoinder.cli.main import main

main(prog_name="rejoinder")
