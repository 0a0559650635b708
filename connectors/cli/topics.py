"""`moodline topics`: what to ask a cluster's administrator for."""

import json

import click

from connectors.cli import kafka_options, options
from connectors.kafka.rights import rights
from connectors.kafka.topics import ALIGNED, SETTINGS, Topics


@click.command(short_help="Print the topics, settings and ACLs that Moodline needs.")
@kafka_options.topics
@kafka_options.group
@options.table_or_json
def topics(topics: Topics, group: str, form: str) -> None:
    """Print what to ask for on a cluster where Moodline may not create topics."""
    acls = rights(topics, group)
    if form == "json":
        listed = [
            {"name": topics[topic], "partitions": topics.partitions, "settings": settings}
            for topic, settings in SETTINGS.items()
        ]
        click.echo(
            json.dumps({"topics": listed, "acls": [acl._asdict() for acl in acls]}, indent=2)
        )
        return
    width = max(len(acl.name) for acl in acls) + 2
    click.echo(f"Topics, with {topics.partitions} partitions. The counts marked * must be equal.\n")
    for topic, settings in SETTINGS.items():
        lines = [f"{key}={value}" for key, value in settings.items()] or [
            "(the cluster's defaults)"
        ]
        mark = "*" if topic in ALIGNED else " "
        click.echo(f"{mark} {topics[topic]:<{width}}" + f"\n{' ' * (width + 2)}".join(lines))
    click.echo("\nACLs, for each command\n")
    for acl in acls:
        name = acl.name + "*" * acl.prefixed
        click.echo(
            f"  {acl.command:<12}{acl.resource:<17}{name:<{width}}{', '.join(acl.operations)}"
        )
