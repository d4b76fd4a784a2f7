import json
import shlex

from fairstars import Client
from tests.rigs.reviews import produce, reviews
from tests.rigs.site import TEXT
from tests.rigs.worker import Worker, fairstars


def test_the_printed_command_hides_an_attack_and_a_restore_is_not_listed_again(settings):
    def attack(ids):
        fields = {"business_id": "-Joe's", "stars": 5, "text": TEXT, "created_at": "2024-03-05"}
        return [fields | {"review_id": f"a{n}", "user_id": f"a{n}"} for n in ids]

    def listed():
        client.wait_until_settled()
        rows = map(json.loads, fairstars(settings, "suspects", "--json").stdout.splitlines())
        return {row["kind"] for row in rows if row["subject"] == "-Joe's"}

    with Worker(settings) as worker, Client(settings) as client:
        worker.ready()
        produce(settings, reviews(100) + attack(range(50)))
        assert listed() == {"newcomers", "copies"}
        _, hide, *window = shlex.split(fairstars(settings, "suspects").stdout.splitlines()[2])
        fairstars(settings, hide, *window)
        assert (listed(), client.rating("-Joe's")) == (set(), None)
        fairstars(settings, "restore", *window)
        assert (listed(), client.rating("-Joe's").count) == (set(), 50)
        produce(settings, attack(range(50, 100)))
        assert listed() == {"newcomers", "copies"}
