"""An application with packages of its own named like ours. It publishes, consumes and queries."""

import importlib

from fairstars import Client

for name in ("offline", "schemas", "streams"):
    assert importlib.import_module(name).OWNER == "application"

with Client() as client:
    client.publish({"review_id": "r", "business_id": "b", "stars": 4, "text": "Very good."})
    client.wait_until_settled(180)
    scored, rating = next(client.scored(from_start=True, timeout=60)), client.rating("b")
assert scored.predicted_stars > 3
assert (rating.count, rating.raw) == (1, 4)
print(rating)
