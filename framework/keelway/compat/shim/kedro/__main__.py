from keelway.compat.program import main

if __name__ == "__main__":
    main()
