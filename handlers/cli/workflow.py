import click

from bot.confirm.actions.parcel import workflow_text


@click.command()
def workflow() -> None:
    """Print .github/workflows/sheriff.yml, which runs tests on runners in GitHub Actions."""
    click.echo(workflow_text(), nl=False)
