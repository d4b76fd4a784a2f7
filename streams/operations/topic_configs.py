"""Change a topic's settings for a while."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
from kafka.admin import AlterConfigOp, ConfigResource

from fairstars.errors import FairstarsError
from fairstars.kafka.topics import Topics
from fairstars.store.database import Database


class TopicConfigs:
    """Redis keeps the former values, so that `restore` can put them back after a crash."""

    def __init__(self, topics: Topics, database: Database) -> None:
        self._admin = topics.admin
        self._database = database
        self._key = f"{topics.settings.redis_prefix}:topic-configs"

    def compacted(self, topic: str) -> bool:
        if (policy := self._read(topic, "all").get("cleanup.policy")) is None:
            raise FairstarsError(f"cannot read the settings of {topic}: grant DescribeConfigs")
        return "compact" in policy

    @contextmanager
    def changed(self, topic: str, values: Mapping[str, str]) -> Iterator[None]:
        own = self._read(topic, "modified", source="DYNAMIC_TOPIC_CONFIG")
        former = msgspec.json.encode({name: own.get(name) for name in values})
        self._alter(topic, values, validate_only=True)
        self._database.ask("HSETNX", self._key, topic, former)
        try:
            self._alter(topic, values)
            yield
        finally:
            self.restore(topic)

    def restore(self, topic: str) -> None:
        if former := self._database.ask("HGET", self._key, topic):
            self._alter(topic, msgspec.json.decode(former))
            self._database.ask("HDEL", self._key, topic)

    def _read(self, topic: str, which: str, source: str | None = None) -> dict[str, str]:
        found = self._admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter=which)
        entries = found.get("topic", {}).get(topic, {}).items()
        return {name: e["value"] for name, e in entries if source in (None, e["config_source"])}

    def _alter(self, topic: str, values: Mapping[str, str | None], **options: bool) -> None:
        changes = {
            name: (AlterConfigOp.DELETE if value is None else AlterConfigOp.SET, value)
            for name, value in values.items()
        }
        resources = [ConfigResource("TOPIC", topic, changes)]
        answer = self._admin.alter_configs(resources, raise_on_unknown=False, **options)
        if (outcome := answer["topic"][topic]) != "OK":
            raise FairstarsError(
                f"Kafka would not change {', '.join(values)} of {topic}, which takes the right "
                f"AlterConfigs: {outcome}"
            )
