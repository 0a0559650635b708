"""`moodline transcribe`: speech recognition on Kafka."""

from pathlib import Path

import click

from connectors.cli import kafka_options, options, recognition_options, service
from connectors.cli.recognition_options import Recognition
from connectors.downloads import detectors_in
from connectors.kafka.cluster import Cluster
from connectors.kafka.rights import transcribers_group
from connectors.kafka.transcription import Transcription
from connectors.monitoring import Monitor
from connectors.recognition.transcriber import Transcriber
from streamer.runtime import Device


@click.command(short_help="Turn audio on Kafka into transcripts on Kafka.")
@kafka_options.cluster()
@kafka_options.group
@recognition_options.recognition(threads=1)
@options.device
@options.detector_folder
@options.redact
@options.option("--shed/--no-shed", default=True, help="When 30 s behind, skip old speech.")
@service.monitor("json")
def transcribe(
    cluster: Cluster,
    group: str,
    recognition: Recognition,
    device: Device,
    detector_folder: Path | None,
    redact: bool,
    shed: bool,
    monitor: Monitor,
) -> None:
    """Write the words of the audio topic to the transcript topic. Start more to share the load."""
    detectors = detectors_in(detector_folder)
    _ = detectors.speech  # a missing one is reported now
    whisper = recognition.load(detectors.folder, device)
    job = Transcription(
        cluster,
        lambda: Transcriber(lambda: whisper, detectors, recognition.language, redact),
        transcribers_group(group),
        monitor,
        shed,
    )
    service.run(cluster, job.run)
