from balloma_agent.cli import main

main()
