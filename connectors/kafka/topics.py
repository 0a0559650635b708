"""The topics: their names and settings, and making or checking them."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from streamer import MoodlineError

log = logging.getLogger(__name__)

INPUTS = ("audio", "video", "transcript")  # the order of records that carry the same time
OUTPUTS = ("emotions", "alerts", "summaries", "rejected")
ALIGNED = (*INPUTS, "state")  # one partition number holds the same conversations in each
MAX_RECORD_BYTES = 8 * 2**20
_HOUR_MS = 3_600_000
# Only whole segments are deleted or compacted, so they must roll often too.
_RAW = {"retention.ms": 6 * _HOUR_MS, "segment.ms": _HOUR_MS, "max.message.bytes": MAX_RECORD_BYTES}
_STATE = {
    "cleanup.policy": "compact",
    "segment.ms": _HOUR_MS // 6,
    "max.compaction.lag.ms": 6 * _HOUR_MS,
    "delete.retention.ms": _HOUR_MS,
    "max.message.bytes": MAX_RECORD_BYTES,
}
SETTINGS: dict[str, Mapping[str, object]] = {
    **dict.fromkeys(INPUTS, _RAW),
    **{name: {} for name in OUTPUTS},
    "state": _STATE,
}


@dataclass(frozen=True)
class Topics:
    prefix: str = "moodline"
    renamed: Mapping[str, str] = field(default_factory=dict)
    partitions: int = 6  # of those that have to be created

    def __getitem__(self, topic: str) -> str:
        """The name on the cluster of `audio`, `emotions` and so on."""
        return self.renamed.get(topic) or f"{self.prefix}.{topic}"


async def ensure_topics(
    admin: AIOKafkaAdminClient, topics: Topics, needed: tuple[str, ...]
) -> dict[str, int]:
    """Creates what is missing, if allowed to. Gives each needed topic's partition count."""
    if len({topics[topic] for topic in SETTINGS}) < len(SETTINGS):
        raise MoodlineError("two of the topics have the same name; each needs its own")
    counts = await _partition_counts(admin, topics)
    if missing := [topic for topic in SETTINGS if topic not in counts]:
        partitions = next(
            (counts[topic] for topic in ALIGNED if topic in counts), topics.partitions
        )
        refusals = await _create(admin, topics, missing, partitions)
        if refused := [topic for topic in needed if topics[topic] in refusals]:
            raise MoodlineError(
                f"cannot see or create {', '.join(topics[topic] for topic in refused)} "
                f"({refusals[topics[refused[0]]]}). `moodline topics` prints what to ask for."
            )
    for _ in range(100):  # a new topic takes a moment to reach every broker
        if all(topic in counts for topic in needed):
            break
        await asyncio.sleep(0.1)
        counts = await _partition_counts(admin, topics)
    else:
        raise errors.LeaderNotAvailableError("the topics are not ready")
    aligned = {topics[topic]: counts[topic] for topic in ALIGNED if topic in needed}
    if len(set(aligned.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in aligned.items())
        raise MoodlineError(
            f"these topics need equal partition counts, or a call would be split: {listed}"
        )
    return counts


async def _partition_counts(admin: AIOKafkaAdminClient, topics: Topics) -> dict[str, int]:
    # Asking for a topic by name would have some brokers create it with their defaults.
    found = {
        topic["topic"]: len(topic["partitions"])
        for topic in await admin.describe_topics()
        if topic["partitions"] and not topic["error_code"]
    }
    return {topic: found[topics[topic]] for topic in SETTINGS if topics[topic] in found}


async def _create(
    admin: AIOKafkaAdminClient, topics: Topics, missing: list[str], partitions: int
) -> dict[str, str]:
    """The reason for each topic that the broker refused."""
    replicas = min(3, len((await admin.describe_cluster())["brokers"]))
    new = [
        NewTopic(
            topics[t],
            partitions,
            replicas,
            topic_configs={k: str(v) for k, v in SETTINGS[t].items()},
        )
        for t in missing
    ]
    refusals = {}
    for name, code, *message in (await admin.create_topics(new)).topic_errors:
        if not code:
            log.info("created %s with %d partitions", name, partitions)
        elif code != errors.TopicAlreadyExistsError.errno:
            refusals[name] = next(filter(None, message), errors.for_code(code).message)
    return refusals


async def check_state_topic(admin: AIOKafkaAdminClient, name: str) -> int:
    """Refuses one that is not compacted. Gives the size of the largest record that it takes."""
    wanted = ConfigResource(ConfigResourceType.TOPIC, name, dict.fromkeys(_STATE))
    responses: Any = await admin.describe_configs([wanted])
    code, *_, entries = responses[0].resources[0]
    if code:
        raise errors.for_code(code)(name)
    settings = {entry[0]: entry[1] for entry in entries}
    if (policy := settings["cleanup.policy"]) != "compact":
        raise MoodlineError(
            f"{name} has cleanup.policy={policy}, which would delete the state of open calls. "
            "Set cleanup.policy=compact."
        )
    return min(MAX_RECORD_BYTES, int(settings.get("max.message.bytes") or 2**20))
