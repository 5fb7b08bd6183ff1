// This replaces a script of 1.5 MB from the theme. Its style sheet draws the same icons.
