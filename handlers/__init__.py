"""How the outside reaches Sheriff: webhooks, the web and the command line."""
