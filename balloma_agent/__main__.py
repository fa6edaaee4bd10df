from balloma_agent.commands.cli import main

main()
