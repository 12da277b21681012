import click

from handlers.startup import open_service


@click.command()
def migrate() -> None:
    """Check the settings, and bring the database up to date."""
    open_service()
    click.echo("The settings are valid, and the database is up to date.")
