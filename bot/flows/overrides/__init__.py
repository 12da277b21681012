"""`.github/sheriff.yaml`: reading it, saying what is wrong with it, and keeping it in force."""
