"""What a game's profile and a phone's fit say, and where they are stored."""
