from glacier_retrieval.cli import main

main()
