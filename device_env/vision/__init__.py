"""From pixels to the name of a screen and the numbers on it. Pictures are BGR."""
